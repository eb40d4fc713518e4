// Compares the two sides of a region on values that the graph itself gives it, since a rule may
// rest on what lies upstream: Abs does nothing after a Relu.
#pragma once

#include "rewrite/verify/trial.h"
#include "rewrite/verify/verifier.h"

// The finding from as far upstream as the graph can be run, or from nearer by if the sides agree
// there already. It is VERDICT_UNTRIED when nothing upstream can be run. It lives in the verifier's
// scratch arena.
Finding compare_from_upstream(Verifier *verifier);
