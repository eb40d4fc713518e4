// Two models whose inputs and outputs correspond.
#pragma once

#include "model/evaluation/compare.h"

enum { FIRST, SECOND };

typedef struct {
  Context *context;
  Runner runners[2]; // Their outputs correspond by position.
  // For each input of the second that is not given, the position of the first's.
  VEC(size_t) sources;
} ModelPair;

// Close it either way.
bool pair_open(ModelPair *pair, Graph *first, Graph *second, const EvalOptions *options);
void pair_close(ModelPair *pair);
// Makes the two values one input, to be sampled in a shape that suits both.
bool pair_inputs(ModelPair *pair, Endpoint first, Endpoint second);
// Gives the second's inputs the first's values.
void pair_share_inputs(ModelPair *pair);
// Puts the name of one of the two before the pending error. Returns false.
bool pair_blame(const ModelPair *pair, int side);

// Where both begin with the same ops that have no kernel, makes inputs of the values after them.
bool pair_cut_front_ends(ModelPair *pair);
// Runs both again, each `call_count` times, to see where this output's difference arises. It leaves
// `found` as it is when that is nowhere earlier.
bool pair_trace_difference(ModelPair *pair, Arena *arena, FirstDifference *found, size_t output,
                           int call_count, double tolerance);
