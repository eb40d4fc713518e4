// What a graph holds: its inputs and outputs, weights, ops, functions and pipelines.
#pragma once

#include "graph/meta.h"

typedef struct {
  Node *node;
  DType dtype;
  Shape shape;
  uint64_t bytes;
} Weight;

// The sums stop at INT64_MAX.
typedef struct {
  uint64_t count, elements, bytes;
} WeightTotal;

typedef struct {
  Body *body;
  size_t node_count;
  NodeList callers;
  NodeList stages; // Its tf.data ops, each after its inputs.
} BodyInventory;

typedef struct {
  Arena arena;
  Graph *graph;
  const Signature *signatures;
  size_t signature_count;

  NodeList inputs;
  VEC(Value) outputs;
  bool outputs_are_guessed; // Nothing names them, so they are the values that nothing uses.

  WeightTotal constants, variables;
  WeightTotal checkpoint; // What a SavedModel has stored of its variables.
  VEC(Weight) weights;    // The largest first.

  VEC(const Op *) ops;       // The most frequent first.
  VEC(BodyInventory) bodies; // By Body.id, so the main graph first. A removed one has no `body`.
  VEC(const BodyInventory *) functions; // The largest first.
  size_t nodes_in_functions;
} Inventory;

// Either way, release the result with inventory_free.
bool inventory_take(Inventory *inventory, Graph *graph);
void inventory_free(Inventory *inventory);

// Whether it is a tf.data op, TensorFlow's or, to judge by its name, a custom one.
bool node_is_stage(const Node *node);
