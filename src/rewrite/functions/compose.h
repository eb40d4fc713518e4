// Making one function of several, which stay as they are. See edit.h for the manners of these.
//
// Each part's results are the first arguments of the next. A part's other arguments, which a
// dataset op calls captured, become further arguments of the whole, in order. An op with effects
// runs only once the parts before its own have succeeded, and no part's error is lost because its
// result goes unused.
#pragma once

#include "graph/effects.h"

// Whether the results of `first` have the types of the first arguments of `second`.
bool function_feeds(const Body *first, const Body *second);

// These decline when a function has an obstacle (see parts.h), or does not feed the next.
Body *functions_compose(Effects *effects, Body *const *functions, size_t count);
// Gives the results of `function`, and then those that `predicate` gives for them.
Body *function_compose_and_keep(Effects *effects, Body *function, Body *predicate);
