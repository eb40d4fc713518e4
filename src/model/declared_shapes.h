// The shapes that nodes and functions declare in attributes. TensorFlow trusts them.
#pragma once

#include "graph/node.h"

// Forgets those of each output whose flag is set, also in the `output_shapes` of If, Case and
// While.
bool forget_output_shapes(Graph *graph, Node *node, const bool *is_stale, size_t count);
// Declares `shape`, which may be unknown, for each argument whose flag is set.
bool declare_argument_shapes(Graph *graph, Body *function, const bool *is_chosen, Shape shape);

// Marks, by node id, the sources and each node whose shapes may follow from theirs. That includes
// the arguments and nodes of the functions that their values are passed to.
bool mark_dependent_shapes(Graph *graph, const NodeList *sources, bool *is_marked);
// Forgets the shapes that the marked nodes and arguments declare.
bool forget_marked_shapes(Graph *graph, const bool *is_marked);
