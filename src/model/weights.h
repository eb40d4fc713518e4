// The values of the variables that a model only reads, for checking a rule on the model as it is.
#pragma once

#include "model/restore.h"
#include "model/value_flow.h"

// Start one with `graph`. It costs nothing until it is asked.
typedef struct {
  Graph *graph;
  Arena arena;
  ValueFlow flow;
  Restored *restored; // By node id. A variable that may change has no key.
  uint32_t node_count;
  bool is_studied;
} Weights;

// A WeightSource's function, for the Weights in `data`.
bool weights_read(void *data, Arena *arena, const Node *node, Tensor *value);
void weights_free(Weights *weights);
