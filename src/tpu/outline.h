// The state of moving one cluster into a function.
#pragma once

#include "tpu/cluster.h"

// A use of one of the function's results by a node outside.
typedef struct {
  Node *consumer;
  uint32_t input, result;
} ResultUse;

typedef struct {
  Graph *graph;
  const Cluster *cluster;
  Arena arena;
  Body *function;
  ValueList operands;     // What each argument stands for.
  NodeList prerequisites; // The nodes outside that the cluster has control edges from.
  VEC(ResultUse) result_uses;
  Map copies, arguments, results; // By the value that they stand for.
} Outline;

// Copies the cluster into a new function, and notes how it is tied to the nodes around it.
bool outline_function(Outline *outline);
void outline_free(Outline *outline);
