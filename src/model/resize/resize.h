// Makes a model right for another size of an axis that its inputs had fixed, or else declines.
#pragma once

#include "graph/node.h"

typedef struct {
  Str signature;    // Empty for a graph that has none.
  NodeList *inputs; // Placeholders. Others that must have the same batch size are added.
  int axis;
  int64_t old_size, new_size; // The latter is DIM_UNKNOWN for an open one.
  bool may_raise;             // At another size. Only wrong results must be ruled out.
} AxisChange;

// The placeholders must still declare the old size, and it leaves them so.
//
// The first axis is the batch: constants that hold its size are changed, and then a batch must give
// what its rows give alone. Another axis is treated so only if a constant holds its size.
bool model_resize_axis(Graph *graph, const AxisChange *change);
// Declines if the placeholder's size would change, and a node that depends on it takes sizes.
bool model_check_new_rank(Graph *graph, Node *placeholder, Shape shape);
