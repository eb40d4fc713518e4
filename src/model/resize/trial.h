// A model that is ready to run on samples, some of whose inputs have the axis that is to change.
#pragma once

#include "model/evaluation/runner.h"
#include "model/resize/resize.h"
#include "model/resize/rows.h"

typedef struct {
  const AxisChange *change;
  Arena arena;
  EvalOptions options;
  Runner runner;
  Sampler sampler;
  bool *is_resized; // For each of the runner's inputs.
} Trial;

// With `takes_others`, each input whose first size is open or the old one has the batch too. Close
// it either way.
bool trial_open(Trial *trial, Graph *graph, const AxisChange *change, bool takes_others);
void trial_close(Trial *trial);
// Runs on the next sample that the model accepts. Their numbers go up from `number` by 2, so that
// open sizes stay the same.
bool trial_draw(Trial *trial, int *number);

// Larger batches, with the outputs that their rows gave in batches of the old size.
typedef struct {
  Tensor *inputs, *outputs;
  int64_t row_count;
} Example;

typedef VEC(Example) Examples;

// `places` has NULL for an output that is without the batch. They live in the trial's arena.
bool trial_make_examples(Trial *trial, const BatchPlace *const *places, int *number,
                         Examples *examples);
// Declines unless the graph, which may have been edited since, gives each example's outputs.
bool trial_check_examples(Trial *trial, const Examples *examples);
