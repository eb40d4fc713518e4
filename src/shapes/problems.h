// Everything that is wrong with a graph: what the verifier finds, and what only a look at shapes or
// at the whole graph can.
#pragma once

#include "graph/graph.h"

typedef struct {
  const char *kind; // As in "missing_input".
  bool is_error;    // Otherwise a warning: TensorFlow may well run the graph.
  const Node *node; // NULL when it is no node's.
  const char *text; // It does not name the node.
} Problem;

typedef void (*ProblemHandler)(void *data, const Problem *problem);

// Tells of them in the order of the file. False only on an error of its own.
bool graph_find_problems(Graph *graph, ProblemHandler handler, void *data);
