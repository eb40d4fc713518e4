// Making the function that tf.saved_model.load calls for a signature.
#pragma once

#include "graph/as_loaded.h"
#include "model/signature.h"

// Copies the signature's part of the main graph into a new function, and describes that in the
// object graph. `objects` has, by node id, 1 plus the id of the Python object that the node stands
// for, or 0; the function captures those. It declines when it needs state that Python lacks.
bool python_function_make(Graph *graph, Tree *meta, const Signature *signature,
                          const uint64_t *objects, AsLoaded *loaded);
