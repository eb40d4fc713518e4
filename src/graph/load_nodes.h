// Indexes the NodeDefs of one body: each node's name, op and inputs. Attributes stay where they
// lie.
#pragma once

#include "graph/internal.h"

typedef struct {
  Op *op;
  bool gives_t; // Its first output has the type in the attribute T.
} RecentOp;

// Start with zeros, and free `inputs` at the end.
typedef struct {
  // Most graphs alternate between a few ops, and most inputs lie near their consumers. These find
  // both without a visit to a large table, which would miss the processor's cache.
  RecentOp ops[64];
  Node *nodes[512];
  VEC(Str) inputs;    // Of the node being read.
  bool has_all_nodes; // Of the body being read.
} NodeLoader;

// The nodes are the `count` fields of `message` that have this tag.
bool load_nodes(Body *body, NodeLoader *loader, Str message, uint32_t tag, size_t count);
// A name that no node has gives a missing node.
Value resolve_input(Body *body, NodeLoader *loader, Str text);
