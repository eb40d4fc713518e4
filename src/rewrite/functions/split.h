// Making two functions of one, which stays as it is. See edit.h for the manners of this.
#pragma once

#include "graph/node.h"

typedef struct {
  // Takes the arguments of the whole, and gives each value that the second needs, or else its first
  // argument, since a dataset's element cannot be empty.
  Body *first;
  // Takes those results and then the captured arguments, and gives the results of the whole.
  Body *second;
} Halves;

// The first half gets `nodes` and all that they depend on, and the second the rest. The last
// `captured_count` arguments go to both. Declines when the function has an obstacle (see parts.h),
// or when a value that would pass from one half to the other cannot be a result.
bool function_split(Graph *graph, const Body *function, const NodeList *nodes,
                    size_t captured_count, Halves *halves);
