// How one graph differs from another. Nodes and functions are paired by name. The order of nodes,
// functions, attributes and control inputs does not count, nor does the way a value is encoded, nor
// whether an attribute that has its default is written out.
//
//   GraphDiff diff;
//   if (graph_diff(&diff, before, after) && !diff_is_empty(&diff)) ...
//   diff_free(&diff);
#pragma once

#include "graph/document.h"

typedef enum {
  ASPECT_OP,
  ASPECT_DEVICE,
  ASPECT_POSITION, // Of a function's argument or result.
  ASPECT_INPUT,
  ASPECT_CONTROL_INPUT,
  ASPECT_ATTR,
  // These belong to no node.
  ASPECT_VERSIONS,
  ASPECT_GRADIENT,
  ASPECT_TAG,
  ASPECT_SIGNATURE,
  ASPECT_COLLECTION,
  ASPECT_SAVER,
  ASPECT_ASSET,
  ASPECT_OBJECT_GRAPH,
  ASPECT_VARIABLE,
} Aspect;

typedef struct {
  Aspect aspect;
  Str name;     // Which attribute, signature and so on; empty where there is only one.
  size_t index; // Which input, from 1.
  // Short and safe to print. No data on the side that lacks it.
  Str before, after;
  Str detail; // Where two long values differ; empty when the short forms show it.
} Difference;

typedef struct {
  Node *before, *after; // One is NULL when the node was added or removed.
  const Difference *differences;
  size_t count;
} NodeDiff;

typedef struct {
  Body *before, *after; // One is NULL when the function was added or removed; it lists no nodes.
  // In order of name, after a function's header, and with its arguments and results.
  NodeDiff *nodes;
  size_t count;
} BodyDiff;

typedef struct {
  Arena arena;
  VEC(BodyDiff) bodies;   // Those that differ: the main graph, then the functions in order of name.
  VEC(Difference) others; // Outside the nodes. What only a MetaGraph has counts when both are one.
} GraphDiff;

// The graphs must share a context. Release the result with diff_free, also after a failure.
bool graph_diff(GraphDiff *diff, Graph *before, Graph *after);
// Adds the differences between two SavedModels' checkpoints to `others`, when both have one.
bool diff_variables(GraphDiff *diff, Document *before, Document *after);
void diff_free(GraphDiff *diff);

static inline bool diff_is_empty(const GraphDiff *diff) {
  return diff->bodies.count == 0 && diff->others.count == 0;
}

// The node as it is now, or as it was if it is gone.
static inline Node *node_diff_subject(const NodeDiff *diff) {
  return diff->after ? diff->after : diff->before;
}

static inline Body *body_diff_subject(const BodyDiff *diff) {
  return diff->after ? diff->after : diff->before;
}

// As in "control_input".
const char *aspect_name(Aspect aspect);
// One line, without its end: `input 2: a -> b`, `attr padding: "SAME" -> "VALID"`.
void difference_print(Buffer *out, const Difference *difference);
