#include "rewrite/verify/trial.h"

#include "eval/convert.h"
#include "eval/difference.h"

#include <math.h>

#define CLOSE_ENOUGH 0.01

enum { BYTES_FOR_A_NODE = 1 << 28, NODES_FOR_A_RUN = 1 << 16, WORK_OF_A_RUN = 1 << 11 };

typedef enum { ORIGINAL, REPLACEMENT } Which;

static EvalOutcome run(Trial *trial, Which which, const Tensor *inputs, Request request) {
  const Side *side = which == ORIGINAL ? &trial->original : &trial->replacement;
  Context *context = side->graph->context;
  Feed *feeds = mem_zeroed(context, trial->input_count + 1, sizeof *feeds);
  if (!feeds) return EVAL_ERROR;
  for (size_t i = 0; i < trial->input_count; i++) feeds[i] = (Feed){side->inputs[i], inputs[i]};
  request.feeds = feeds;
  request.feed_count = trial->input_count;
  request.fetches = side->outputs;
  request.fetch_count = trial->output_count;
  request.ignores_control_inputs = true;
  if (!request.step_limit) request.step_limit = NODES_FOR_A_RUN;
  if (!request.byte_limit) request.byte_limit = BYTES_FOR_A_NODE;
  Interpreter *interpreter = &trial->interpreters[which];
  interpreter->graph = side->graph;
  EvalOutcome outcome = interpret(interpreter, &request);
  trial->work += WORK_OF_A_RUN + interpreter->work;
  mem_free(context, feeds);
  return outcome;
}

static const Tensor *result_of(const Trial *trial, Which which, size_t output) {
  return &trial->interpreters[which].results[output];
}

// ---- Findings

Tensor tensor_kept_in(Arena *arena, Tensor tensor) {
  Tensor copy;
  return tensor_copy(arena, &copy, &tensor) ? copy : (Tensor){0};
}

static void keep_example(Trial *trial, const Tensor *inputs, size_t output, int64_t element) {
  Tensor *kept = ARENA_NEW(trial->arena, Tensor, trial->input_count + 1);
  for (size_t i = 0; kept && i < trial->input_count; i++)
    kept[i] = tensor_kept_in(trial->arena, inputs[i]);
  trial->finding.example = (Counterexample){kept, output, .element = element};
}

static void keep_element(Tensor *tensor, int64_t element) {
  const void *data =
      tensor->stored ? tensor_element(tensor, tensor->count > 1 ? element : 0) : NULL;
  *tensor = (Tensor){tensor->dtype, SHAPE_SCALAR, .count = 1, .stored = data != NULL, .data = data};
}

void counterexample_keep_one_element(Counterexample *example, size_t input_count) {
  if (example->element < 0 || !example->found.dtype) return;
  for (size_t i = 0; i < input_count; i++)
    if (example->inputs[i].count != 1 && example->inputs[i].count != example->expected.count)
      return;
  for (size_t i = 0; i < input_count; i++) keep_element(&example->inputs[i], example->element);
  keep_element(&example->expected, example->element);
  keep_element(&example->found, example->element);
  example->element = 0;
}

static void raise_verdict(Trial *trial, Verdict verdict) {
  if (verdict > trial->finding.verdict) trial->finding.verdict = verdict;
}

void trial_give_up(Trial *trial, const Interpreter *interpreter) {
  trial->finding.reason =
      arena_format(trial->arena, "graft cannot compute %s: %s",
                   QUOTED(interpreter->stopped_at->op->name), interpreter->reason)
          .data;
  raise_verdict(trial, VERDICT_UNKNOWN);
}

static void refute(Trial *trial, const Tensor *inputs, size_t output, int64_t element) {
  keep_example(trial, inputs, output, element);
  raise_verdict(trial, VERDICT_DIFFERENT);
}

// ---- Comparing

typedef struct {
  Difference difference;
  DType dtype;
  double size;
} Gap;

static Gap measure(const Trial *trial, size_t output, DType dtype) {
  const Tensor *expected = result_of(trial, ORIGINAL, output);
  return (Gap){
      tensors_difference(expected, result_of(trial, REPLACEMENT, output), dtype_tolerance(dtype)),
      dtype, dtype_has_fractions(dtype) ? tensor_scale(expected) : 0};
}

static bool is_large(SampleKind kind) {
  return kind == SAMPLE_LARGE || kind == SAMPLE_PIXELS;
}

static bool is_special(DifferenceKind kind) {
  return kind > DIFFERENCE_NONE && kind < DIFFERENCE_VALUES;
}

// What vanishes in double precision is rounding or overflow, however large it was. That spares
// log(1 + x) = log1p(x), in which the original is the one that is off.
static void measure_widened(Trial *trial, const Tensor *inputs, Gap *gaps) {
  if (run(trial, ORIGINAL, inputs, (Request){.widens = true}) != EVAL_DONE ||
      run(trial, REPLACEMENT, inputs, (Request){.widens = true}) != EVAL_DONE)
    return;
  for (size_t i = 0; i < trial->output_count; i++) {
    trial->finding.differs_at_specials |= is_special(gaps[i].difference.kind);
    gaps[i] = measure(trial, i, gaps[i].dtype);
  }
}

static void weigh(Trial *trial, const Tensor *inputs, size_t output, const Gap *gap) {
  const Difference *difference = &gap->difference;
  DifferenceKind kind = difference->kind;
  bool may_overflow = is_large(trial->kind);
  bool may_be_tie =
      trial->may_saturate && kind == DIFFERENCE_VALUES && !dtype_has_fractions(gap->dtype);
  trial->finding.saw_numbers |= trial->kind == SAMPLE_NORMAL && difference->finite_count > 0;
  trial->element_count += trial->kind == SAMPLE_SPECIAL ? result_of(trial, ORIGINAL, output)->count
                                                        : difference->finite_count;
  trial->size = fmax(trial->size, gap->size);
  if (kind == DIFFERENCE_NONE) return;
  if (trial->kind == SAMPLE_SPECIAL || kind < DIFFERENCE_SECOND_SPECIAL ||
      (may_overflow && (kind == DIFFERENCE_SECOND_SPECIAL || may_be_tie))) {
    trial->finding.differs_at_specials = true;
  } else if (kind != DIFFERENCE_VALUES || !dtype_has_fractions(gap->dtype)) {
    refute(trial, inputs, output, kind > DIFFERENCE_VALUES ? -1 : difference->index);
  } else if (difference->absolute > trial->worst_error) {
    trial->worst_error = difference->absolute;
    trial->exceeds_closeness = difference->relative > CLOSE_ENOUGH;
    if (trial->exceeds_closeness) keep_example(trial, inputs, output, difference->index);
  }
}

static void compare_results(Trial *trial, const Tensor *inputs) {
  Gap *gaps = mem_zeroed(trial->arena->context, trial->output_count, sizeof *gaps);
  if (!gaps) return;
  DifferenceKind gravest = DIFFERENCE_NONE;
  for (size_t i = 0; i < trial->output_count; i++) {
    gaps[i] = measure(trial, i, result_of(trial, ORIGINAL, i)->dtype);
    if (gaps[i].difference.kind > gravest) gravest = gaps[i].difference.kind;
  }
  if ((gravest == DIFFERENCE_SECOND_SPECIAL || gravest == DIFFERENCE_VALUES) &&
      trial->kind != SAMPLE_SPECIAL)
    measure_widened(trial, inputs, gaps);
  for (size_t i = 0; i < trial->output_count && trial_is_open(trial); i++)
    weigh(trial, inputs, i, &gaps[i]);
  mem_free(trial->arena->context, gaps);
}

EvalOutcome trial_run_original(Trial *trial, const Tensor *inputs, const Request *limits) {
  return run(trial, ORIGINAL, inputs, limits ? *limits : (Request){0});
}

void trial_judge(Trial *trial, const Tensor *inputs) {
  const Interpreter *replacement = &trial->interpreters[REPLACEMENT];
  raise_verdict(trial, VERDICT_SAME);
  EvalOutcome outcome = run(trial, REPLACEMENT, inputs, (Request){0});
  if (outcome == EVAL_DONE) {
    compare_results(trial, inputs);
  } else if (outcome == EVAL_RAISES && trial->kind == SAMPLE_SPECIAL) {
    trial->finding.differs_at_specials = true;
  } else if (outcome == EVAL_RAISES) {
    refute(trial, inputs, 0, -1);
    trial->finding.reason =
        arena_format(trial->arena, "an error in %s: %s", QUOTED(replacement->stopped_at->op->name),
                     replacement->reason)
            .data;
  } else if (outcome != EVAL_ERROR) {
    trial_give_up(trial, replacement);
  }
}

// ---- Rounds

void trial_begin_round(Trial *trial, SampleKind kind) {
  trial->kind = kind;
  trial->size = trial->worst_error = 0;
  trial->element_count = 0;
  trial->exceeds_closeness = false;
}

// The example shows the results in the graph's own precision.
static void complete_example(Trial *trial) {
  Counterexample *example = &trial->finding.example;
  if (!example->inputs || example->expected.dtype) return;
  if (run(trial, ORIGINAL, example->inputs, (Request){0}) == EVAL_DONE)
    example->expected = tensor_kept_in(trial->arena, *result_of(trial, ORIGINAL, example->output));
  if (run(trial, REPLACEMENT, example->inputs, (Request){0}) == EVAL_DONE)
    example->found = tensor_kept_in(trial->arena, *result_of(trial, REPLACEMENT, example->output));
}

// An error is weighed against the whole round, as one small result may be all in an approximation's
// tail.
void trial_end_round(Trial *trial) {
  Finding *finding = &trial->finding;
  if (trial->kind == SAMPLE_NORMAL) trial->usual_size = trial->size;
  if (is_large(trial->kind)) trial->size = fmax(trial->size, trial->usual_size);
  if (trial_is_open(trial) && trial->exceeds_closeness &&
      trial->worst_error > CLOSE_ENOUGH * trial->size)
    raise_verdict(trial, VERDICT_DIFFERENT);
  if (trial->size > 0) finding->error = fmax(finding->error, trial->worst_error / trial->size);
  if (finding->error > 0 || finding->differs_at_specials) raise_verdict(trial, VERDICT_CLOSE);
  if (finding->verdict == VERDICT_DIFFERENT) complete_example(trial);
}

void trial_free(Trial *trial) {
  for (size_t i = 0; i < COUNT_OF(trial->interpreters); i++)
    if (trial->interpreters[i].graph) interpreter_free(&trial->interpreters[i]);
}
