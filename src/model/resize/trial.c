#include "model/resize/trial.h"

#include "eval/convert.h"
#include "eval/difference.h"

#include <math.h>

enum { MOST_BATCHES = 3 };

// A product may add its terms in another order when it has more rows.
static const double LEAST_TOLERANCE = 2e-4;

static bool is_listed(const NodeList *nodes, const Node *node) {
  for (size_t i = 0; i < nodes->count; i++)
    if (nodes->items[i] == node) return true;
  return false;
}

static bool choose_inputs(Trial *trial, bool takes_others) {
  const AxisChange *change = trial->change;
  const Endpoints *inputs = &trial->runner.inputs;
  trial->is_resized = ARENA_NEW(&trial->arena, bool, inputs->count);
  for (size_t i = 0; trial->is_resized && i < inputs->count; i++) {
    Endpoint *input = &inputs->items[i];
    int64_t size = change->axis < input->shape.rank ? input->shape.dims[change->axis] : 0;
    trial->is_resized[i] = (size && is_listed(change->inputs, input->value.node)) ||
                           (takes_others && node_is_placeholder(input->value.node) &&
                            (size == change->old_size || size == DIM_UNKNOWN));
    if (trial->is_resized[i] && shape_copy(&trial->arena, &input->shape, input->shape))
      ((int64_t *)input->shape.dims)[change->axis] = change->old_size;
  }
  return !failed(trial->arena.context);
}

// One with a default would otherwise keep it.
static bool feed_placeholders_with_defaults(Trial *trial) {
  Runner *runner = &trial->runner;
  const NodeList *placeholders = trial->change->inputs;
  for (size_t i = 0; i < placeholders->count; i++)
    if (placeholders->items[i]->input_count)
      (void)vec_push(runner->context, &runner->inputs,
                     runner_find_input(runner, placeholders->items[i]->name));
  return !failed(runner->context);
}

bool trial_open(Trial *trial, Graph *graph, const AxisChange *change, bool takes_others) {
  *trial = (Trial){change, {.context = graph->context}, .options = {change->signature}};
  Runner *runner = &trial->runner;
  return runner_open(runner, graph, &trial->options) && runner_add_usual_outputs(runner) &&
         feed_placeholders_with_defaults(trial) && runner_add_open_inputs(runner) &&
         choose_inputs(trial, takes_others) && runner_make_sampler(runner, &trial->sampler);
}

void trial_close(Trial *trial) {
  runner_close(&trial->runner);
  sampler_free(&trial->sampler);
  arena_free(&trial->arena);
}

static bool require_done(Trial *trial, EvalOutcome outcome, const char *explanation) {
  Context *context = trial->runner.context;
  if (outcome == EVAL_ERROR || interpreter_require_done(&trial->runner.interpreter, outcome))
    return !failed(context);
  context->status = STATUS_DECLINED;
  return fail_within(context, "%s", explanation);
}

bool trial_draw(Trial *trial, int *number) {
  EvalOutcome outcome = EVAL_RAISES;
  for (int i = 0; i < ORDINARY_SAMPLE_KINDS && outcome == EVAL_RAISES; i++, *number += 2)
    outcome = sampler_draw(&trial->sampler, *number);
  return require_done(trial, outcome, "the new size cannot be checked");
}

// The table has a row for each of the runner's inputs and then its outputs, and this fills a
// column. An input that is not in the batch must be the same in every column.
static bool draw_batch(Trial *trial, Tensor (*table)[MOST_BATCHES], size_t index, int *number) {
  Runner *runner = &trial->runner;
  bool is_stale = false;
  if (!trial_draw(trial, number)) return false;
  for (size_t i = 0; i < runner->inputs.count; i++) {
    Tensor *input = &runner->inputs.items[i].tensor;
    if (index && !trial->is_resized[i]) {
      *input = table[i][0];
      is_stale = true;
    }
    tensor_copy(&trial->arena, &table[i][index], input);
  }
  if (is_stale && runner->interpreter.has_assigned) runner_restart(runner);
  if (is_stale &&
      !require_done(trial, runner_run(runner, &(Request){0}), "the new size cannot be checked"))
    return false;
  for (size_t i = 0; i < runner->outputs.count; i++)
    tensor_copy(&trial->arena, &table[runner->inputs.count + i][index],
                &runner->interpreter.results[i]);
  return !failed(runner->context);
}

static bool fail_at_output(const Trial *trial, size_t index, const char *reason) {
  return fail(trial->runner.context, STATUS_DECLINED, "output %s %s",
              QUOTED(trial->runner.outputs.items[index].name), reason);
}

// Whether they are one value that stands for the whole batch, and not rows that happen to be equal.
static bool are_shared(Batches batches) {
  Shape shape = batches.items[0].shape;
  if (shape.rank > 0 && shape.dims[0] == batches.row_count) return false;
  for (size_t i = 1; i < batches.count; i++)
    if (!tensor_equal(&batches.items[0], &batches.items[i])) return false;
  return true;
}

static bool add_example(Trial *trial, Tensor (*table)[MOST_BATCHES], size_t batch_count,
                        const BatchPlace *const *places, int64_t row_count, Examples *examples) {
  size_t input_count = trial->runner.inputs.count,
         count = input_count + trial->runner.outputs.count;
  Tensor *tensors = ARENA_NEW(&trial->arena, Tensor, count);
  const BatchPlace input_place = {trial->change->axis, 1};
  for (size_t i = 0; tensors && i < count; i++) {
    const BatchPlace *place = i >= input_count       ? places[i - input_count]
                              : trial->is_resized[i] ? &input_place
                                                     : NULL;
    Batches batches = {table[i], batch_count, trial->change->old_size, .place = {0}};
    if (place) batches.place = *place;
    tensors[i] = table[i][0];
    if (place ? batches_can_be_joined(batches) : are_shared(batches)) {
      if (place) batches_join(&trial->arena, &tensors[i], batches, row_count);
    } else if (i >= input_count) {
      return fail_at_output(trial, i - input_count, "has no part of its own for each row");
    }
  }
  return !failed(trial->runner.context) &&
         vec_push(trial->runner.context, examples,
                  (Example){tensors, tensors + input_count, row_count});
}

// The batches are of different kinds of sample, so that a leak from one row to another shows.
bool trial_make_examples(Trial *trial, const BatchPlace *const *places, int *number,
                         Examples *examples) {
  const AxisChange *change = trial->change;
  size_t count = trial->runner.inputs.count + trial->runner.outputs.count;
  size_t batch_count = change->old_size == 1 ? MOST_BATCHES : 2;
  Tensor(*table)[MOST_BATCHES] = (void *)ARENA_NEW(&trial->arena, Tensor, count * MOST_BATCHES);
  for (size_t i = 0; i < batch_count; i++)
    if (!table || !draw_batch(trial, table, i, number)) return false;
  int64_t row_count = change->old_size == 1 ? MOST_BATCHES : change->old_size + 1;
  // One row alone is a case of its own, as a Squeeze may take its axis away.
  bool takes_one = change->old_size > 1 && change->new_size <= 1;
  return add_example(trial, table, batch_count, places, row_count, examples) &&
         (!takes_one || add_example(trial, table, batch_count, places, 1, examples));
}

static bool check_output(Trial *trial, const Example *example, size_t index) {
  const Tensor *expected = &example->outputs[index];
  Difference difference =
      tensors_difference(expected, &trial->runner.interpreter.results[index],
                         fmax(dtype_tolerance(expected->dtype), LEAST_TOLERANCE));
  if (expected->count && !difference.finite_count)
    return fail_at_output(trial, index, "is not finite on the samples, so it cannot be checked");
  return difference.kind <= DIFFERENCE_ZERO_SIGN ||
         fail_at_output(trial, index, "of a batch is not what its rows give alone");
}

bool trial_check_examples(Trial *trial, const Examples *examples) {
  Runner *runner = &trial->runner;
  for (const Example *at = examples->items; at < examples->items + examples->count; at++) {
    for (size_t i = 0; i < runner->inputs.count; i++)
      runner->inputs.items[i].tensor = at->inputs[i];
    runner_restart(runner);
    if (!require_done(trial, runner_run(runner, &(Request){0}), "another size fails")) return false;
    for (size_t i = 0; i < runner->outputs.count; i++)
      if (!check_output(trial, at, i)) return false;
  }
  return true;
}
