// Everything that is wrong with a graph: what the verifier finds, and what only a look at shapes or
// at the whole graph can.
#pragma once

#include "base/diagnostics.h"
#include "graph/transaction.h"

// `node` is the one that the problem names, or NULL. After a warning, TensorFlow may well run the
// graph.
typedef void (*ProblemHandler)(void *data, const Node *node, const Diagnostic *problem);

// Tells of them in the order of the file. False only on an error of its own.
bool graph_find_problems(Graph *graph, ProblemHandler handler, void *data);
// Only those that the open transaction's edits may have caused, and that its own checks do not look
// for. It may tell of one twice.
bool graph_find_problems_near_edits(Graph *graph, Transaction transaction, ProblemHandler handler,
                                    void *data);
