// Making one predicate of several, which stay as they are. See edit.h for the manners of this.
#pragma once

#include "graph/node.h"

// Whether it gives one boolean.
bool function_is_predicate(const Body *function);
// Whether both have `count` arguments or more, and the first `count` are of the same types.
bool arguments_agree(const Body *a, const Body *b, size_t count);

// A predicate that holds when all of them do. It tries them in order, and stops at the first that
// fails. They must agree in their first `shared_count` arguments; the others become further
// arguments of the whole, in order.
Body *predicates_conjoin(Graph *graph, Body *const *predicates, size_t count, size_t shared_count);
