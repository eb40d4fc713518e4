// Counts a graph's connected subgraphs of one size by their shape.
//
// A node's inputs and outputs are numbered ports, control edges have a port of their own, and a
// commutative op's inputs share one. A subgraph holds all or none of the sources of a port, and all
// or none of the data inputs of an op that takes a list. Two subgraphs have the same shape when
// their ops and their inner links match. A function's arguments and results are no nodes.
#pragma once

#include "graph/graph.h"

enum { MAX_CENSUS_SIZE = 64 };

// The one input port of a commutative op.
enum { PORT_SHARED = -2 };

// Joins two nodes of a subgraph, by their positions in it.
typedef struct {
  uint16_t from, to;
  int32_t output, input;
} Link;

typedef struct {
  uint64_t count;
  size_t link_count;
  size_t serial;  // How many shapes were found before it.
  Node **example; // The nodes of the first subgraph that had it.
} CensusShape;

typedef struct {
  // The caller sets these.
  size_t size;
  uint64_t work_limit; // In steps, each about as long as looking at one link.
  void (*on_progress)(void *data, double done);
  void *progress_data;

  Arena arena;
  uint64_t total, work;
  VEC(CensusShape) shapes; // The most frequent first, and of those the most tightly linked.
} Census;

// Fails on a duplicate name, a missing input and at the work limit, and warns of unknown ops.
// Either way, release the result with census_free.
bool census_take(Census *census, Graph *graph);
void census_free(Census *census);

// "Relu(BiasAdd(Conv2D, _))", where `_` is an input from outside. A node that occurs again is
// labelled, as in "Mul(Neg#1, #1)".
void census_print_shape(Buffer *out, Node *const *nodes, size_t count);
// A Lua pattern that matches every subgraph of this shape. Returns its root, or NULL, printing
// nothing, when no one node uses all the others through data edges.
Node *census_print_pattern(Buffer *out, Node *const *nodes, size_t count);
