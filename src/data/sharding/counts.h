// How many records each worker gets: the rows of the final batches, or else the elements. An
// endless repeat counts as one pass.
#pragma once

#include "data/sharding/plan.h"

// A count for each worker, which belongs to the pipeline. NULL when they are not known.
const int64_t *plan_count_records(const Plan *plan);
