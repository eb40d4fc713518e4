// Which values may change after they were computed. TensorFlow 1 variables and the in-place ops
// write into buffers, and many ops hand on their input's buffer instead of copying it.
#pragma once

#include "graph/node.h"

// The nodes whose outputs may lie in a buffer that something overwrites. A zeroed one has none.
typedef struct {
  VEC(uint8_t) marks; // By node id.
} Overwritten;

// Free it either way. It takes no time in a graph that has neither references nor in-place ops.
bool overwritten_find(Overwritten *overwritten, Graph *graph);
// For a node that takes the place of one that was found.
bool overwritten_add(Overwritten *overwritten, const Node *node);
void overwritten_free(Overwritten *overwritten, Context *context);

static inline bool is_overwritten(const Overwritten *overwritten, const Node *node) {
  return node->id < overwritten->marks.count && overwritten->marks.items[node->id];
}

// Whether its outputs never share a buffer with an input that another node holds too.
bool node_has_own_buffers(const Node *node);
