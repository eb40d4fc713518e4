// Compares the two sides of a region on values that the graph itself gives it, since a rule may
// rest on what lies upstream: Abs does nothing after a Relu.
#pragma once

#include "rewrite/verify/region.h"
#include "rewrite/verify/trial.h"

// The finding from as far upstream as the graph can be run, or from nearer by if the sides agree
// there already. It is VERDICT_UNTRIED when nothing upstream can be run. Adds to `work`.
Finding compare_from_upstream(Arena *arena, const Region *region, double *work);
