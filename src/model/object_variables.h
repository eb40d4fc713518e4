// Takes variables out of a TensorFlow 2 model's Python objects, so that the rest still load and
// train.
#pragma once

#include "format/tree.h"
#include "graph/graph.h"

// Removes the variables that have these checkpoint keys, and the functions that use them, from
// `meta` and from the checkpoint's own list of objects. False, with no error and no change, when an
// object cannot be restored without one of them.
bool objects_drop_variables(Graph *graph, Tree *meta, const Map *keys);
