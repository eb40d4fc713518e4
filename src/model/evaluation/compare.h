// Runs two models on the same inputs, and tells whether they compute the same.
#pragma once

#include "eval/difference.h"
#include "model/evaluation/evaluate.h"

typedef struct {
  Str name;
  DType dtype;
  bool is_same;
  double absolute, relative; // The largest errors over all samples, as in Difference.
} ComparedOutput;

// The earliest place in the second graph that an output's difference comes from.
typedef struct {
  const Node *node;
  Str error; // What it raises. Without that, the rest applies.
  Tensor expected, found;
  Difference difference;
} FirstDifference;

typedef struct {
  bool is_same;
  int sample_count;
  ComparedOutput *outputs;
  size_t output_count;

  // When they differ.
  FirstDifference first_difference;
  bool is_on_second_call; // The first call gave the same, and left other values in the variables.
  NamedTensor *inputs;
  size_t input_count;
} ModelComparison;

// A negative tolerance stands for what rounding explains. The result lives in `arena`. It fails
// when the two cannot be compared. Unless the options name anything, the other signatures that both
// have follow the serving one, with outputs such as "signature/key".
bool models_compare(Arena *arena, ModelComparison *comparison, Graph *first, Graph *second,
                    const EvalOptions *options, double tolerance);
