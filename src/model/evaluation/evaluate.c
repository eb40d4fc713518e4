#include "model/evaluation/evaluate.h"

#include "eval/convert.h"

static void note_sample(Runner *runner, const Endpoint *input) {
  Buffer shape = {.context = runner->context};
  shape_print(&shape, input->tensor.shape);
  graph_note(runner->graph, NULL, "input %s is not given, so it is a random %s%.*s",
             QUOTED(input->name), dtype_name(input->dtype), (int)shape.size, shape.data);
  buffer_free(&shape);
}

// A graph may refuse one kind of sample, as a logarithm's check does negative numbers.
static bool run_on_samples(Runner *runner, Sampler *sampler) {
  EvalOutcome outcome = sampler_draw(sampler, 0);
  for (int i = 1; outcome == EVAL_RAISES && sampler->input_count && i < ORDINARY_SAMPLE_KINDS; i++)
    outcome = sampler_draw(sampler, i);
  for (size_t i = 0; i < runner->inputs.count && outcome != EVAL_ERROR; i++)
    if (!runner->inputs.items[i].is_given) note_sample(runner, &runner->inputs.items[i]);
  return interpreter_require_done(&runner->interpreter, outcome);
}

static NamedTensor *copy_outputs(Arena *arena, const Runner *runner) {
  NamedTensor *outputs = ARENA_NEW(arena, NamedTensor, runner->outputs.count);
  for (size_t i = 0; outputs && i < runner->outputs.count; i++) {
    outputs[i].name = arena_copy(arena, runner->outputs.items[i].name);
    tensor_copy(arena, &outputs[i].tensor, &runner->interpreter.results[i]);
  }
  return failed(arena->context) ? NULL : outputs;
}

NamedTensor *model_evaluate(Arena *arena, Graph *graph, const EvalOptions *options, size_t *count) {
  Runner runner;
  Sampler sampler = {0};
  bool is_ready = runner_open(&runner, graph, options) && runner_choose_outputs(&runner);
  if (is_ready && options->signature.size && !runner.signature_outputs.count)
    is_ready = fail(graph->context, STATUS_USAGE, "the graph has no signatures");
  for (size_t i = 0; is_ready && i < options->input_count; i++)
    is_ready = runner_give_input(&runner, &options->inputs[i]);
  runner.progress_end = 1;
  bool is_done = is_ready && runner_add_open_inputs(&runner) &&
                 runner_make_sampler(&runner, &sampler) && run_on_samples(&runner, &sampler);
  NamedTensor *outputs = is_done ? copy_outputs(arena, &runner) : NULL;
  *count = outputs ? runner.outputs.count : 0;
  runner_close(&runner);
  sampler_free(&sampler);
  return outputs;
}
