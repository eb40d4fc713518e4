// Runs two computations on the same inputs, and says how their results differ.
#pragma once

#include "eval/sampler.h"

// Some values of a body, as a function of some others.
typedef struct {
  Graph *graph;
  const Value *inputs, *outputs;
} Side;

// From the least that was learnt to the gravest.
typedef enum {
  VERDICT_UNTRIED, // The original refused every input.
  VERDICT_SAME,    // Up to rounding.
  VERDICT_CLOSE,   // Within about 1%, or different only at special values.
  VERDICT_UNKNOWN, // graft cannot compute one of them.
  VERDICT_DIFFERENT,
} Verdict;

typedef struct {
  Tensor *inputs;
  size_t output;
  Tensor expected, found; // `found` has no dtype when the replacement raises.
  int64_t element;        // The worst one; -1 when the shapes differ.
} Counterexample;

typedef struct {
  Verdict verdict;
  double error;             // The largest beyond rounding, as a share of the results' size.
  bool differs_at_specials; // At NaN, infinity, the sign of zero or overflow.
  bool saw_numbers;         // Inputs of either sign gave some result that is finite.
  const char *reason;       // For an unknown verdict, and for an error of the replacement.
  Counterexample example;
} Finding;

// Start one with the members up to `is_brief`, and end it with trial_free.
typedef struct {
  Side original, replacement;
  size_t input_count, output_count;
  Arena *arena;  // Gets what the finding points to.
  bool is_brief; // It is one of many, so a few samples will do.

  bool may_saturate; // Large inputs may then round to ties, and so change an index or a truth.
  Finding finding;
  double work; // About how many elements it has handled.
  Interpreter interpreters[2];

  // The round under way: samples of one kind, whose results have about one size.
  SampleKind kind;
  int64_t element_count;
  double size, usual_size, worst_error;
  bool exceeds_closeness;
} Trial;

void trial_begin_round(Trial *trial, SampleKind kind);
// `limits` may be NULL.
EvalOutcome trial_run_original(Trial *trial, const Tensor *inputs, const Request *limits);
// Runs the replacement on the inputs on which the original has just run, and compares.
void trial_judge(Trial *trial, const Tensor *inputs);
void trial_end_round(Trial *trial);
// For a run that stopped for want of a kernel, or at a limit.
void trial_give_up(Trial *trial, const Interpreter *interpreter);
void trial_free(Trial *trial);

static inline bool trial_is_open(const Trial *trial) {
  return trial->finding.verdict < VERDICT_UNKNOWN && !failed(trial->arena->context);
}

static inline bool verdict_agrees(Verdict verdict) {
  return verdict == VERDICT_SAME || verdict == VERDICT_CLOSE;
}

// A copy of its shape and elements. It has no dtype on failure.
Tensor tensor_kept_in(Arena *arena, Tensor tensor);

// For a computation that works on each element. It does nothing where the inputs broadcast.
void counterexample_keep_one_element(Counterexample *example, size_t input_count);

// As in "its results are off by up to 0.02% of their size".
void closeness_print(Buffer *out, double error, bool differs_at_specials);
// As in "gives other values".
const char *finding_describe(const Finding *finding);
// Lines that show the inputs, under the names of these values, and both results.
void finding_print(Buffer *out, const Finding *finding, const Value *inputs, size_t count,
                   const char *indent);
