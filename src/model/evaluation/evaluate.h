// Runs a model once.
#pragma once

#include "model/evaluation/runner.h"

typedef struct {
  Str name;
  Tensor tensor;
} NamedTensor;

// Samples the inputs that are not given, with a note for each. The outputs and all their elements
// live in `arena`. It fails with STATUS_FAILED where TensorFlow would raise an error, and with
// STATUS_DECLINED at an op that has no kernel. NULL on failure.
NamedTensor *model_evaluate(Arena *arena, Graph *graph, const EvalOptions *options, size_t *count);
