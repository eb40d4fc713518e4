// Moves a split down from the highest place that it could have, to one that gives fairer shares.
#pragma once

#include "data/sharding/plan.h"

// Whether workers that have the same constants find the same element at each position.
bool route_can_be_counted(const Route *route);
// Returns whether it found a stage that makes more elements of the few that the split has.
bool split_move_to_more_elements(const Plan *plan, Split *split);
// A filter may well keep every nth element, and so leave some workers nothing. The split goes below
// it if that costs no work, or if the shares are repeated for ever and so must be equal.
void split_move_below_filters(Split *split);
