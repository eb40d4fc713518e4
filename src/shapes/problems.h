// Everything that is wrong with a graph: what the verifier finds, and what only a look at shapes or
// at the whole graph can.
#pragma once

#include "base/diagnostics.h"
#include "graph/graph.h"

// `node` is the one that the problem names, or NULL. After a warning, TensorFlow may well run the
// graph.
typedef void (*ProblemHandler)(void *data, const Node *node, const Diagnostic *problem);

// Tells of them in the order of the file. False only on an error of its own.
bool graph_find_problems(Graph *graph, ProblemHandler handler, void *data);
