// Draws inputs that a graph accepts. It finds sizes for the open dimensions, and the range of each
// input that serves as an index, by running the graph and seeing where it raises.
//
//   Sampler sampler = {context, inputs, input_count, {seed}, run, data, &interpreter};
//   for (int i = 0; i < ORDINARY_SAMPLE_KINDS; i++)
//     if (sampler_draw(&sampler, i) == EVAL_DONE) use(inputs, interpreter.results);
//   sampler_free(&sampler);
#pragma once

#include "eval/interpreter.h"
#include "eval/sample.h"

typedef struct {
  DType dtype;
  Shape shape;  // As far as it is known.
  Tensor value; // The latest sample.

  bool has_range;
  IndexRange range;
} SampledInput;

// One choice of sizes for all open dimensions.
typedef struct {
  int table;
  int64_t last_size;   // For each input's last dimension; 0 to follow the table.
  int rank;            // For an input whose rank is open,
  size_t ranked_input; // which for all but this one is 0. SIZE_MAX for no exception.
} SizeChoice;

typedef struct Sampler {
  Context *context;
  SampledInput *inputs;
  size_t input_count;
  Random random;
  // Runs the graph on the inputs' values with `interpreter`, within the limits of `limits`.
  EvalOutcome (*run)(const struct Sampler *sampler, const Request *limits);
  void *data;
  const Interpreter *interpreter;
  int64_t batch_size; // For each first dimension that is open; 0 to choose it.

  Arena arena;
  bool is_calibrated;
  SizeChoice sizes;
  int varying_axes; // How many of the first axes may change their size from sample to sample.
} Sampler;

// Gives the inputs new values and runs the graph. Successive numbers go through the kinds of sample
// and through even and odd sizes. The interpreter then describes the run on those values.
EvalOutcome sampler_draw(Sampler *sampler, int number);
void sampler_free(Sampler *sampler);
