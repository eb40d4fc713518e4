// What nodes and edges were before the open transactions' edits from some point on.
#pragma once

#include "graph/node.h"

typedef struct {
  const Op *op;
  Value *inputs; // The data inputs, whose nodes may have been removed since.
  NamedAttr *attrs;
  size_t input_count, attr_count;
  bool is_altered; // In its op or attributes.
} PastNode;

// It takes time in proportion to the number of edits from `first_edit` on.
bool node_past(Arena *arena, PastNode *past, const Node *node, size_t first_edit);
// The data edge that edit `index` moved, and the value that it carried until then; else NULL.
const Edge *graph_moved_edge(const Graph *graph, size_t index, Value *former);
// The node whose op, attributes or number of data inputs that edit changed; else NULL.
Node *graph_altered_node(const Graph *graph, size_t index);
