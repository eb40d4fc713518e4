#include "model/evaluation/runner.h"

#include "graph/meta.h"
#include "model/narrow.h"
#include "model/saver.h"
#include "model/signature.h"

static bool load_variable(void *data, Arena *arena, const Node *variable, Tensor *value) {
  Runner *runner = data;
  for (size_t i = 0; i < runner->unknowable.count; i++)
    if (runner->unknowable.items[i] == variable)
      return fail(runner->context, STATUS_DECLINED,
                  "graft cannot compute the initializer of variable %s", QUOTED(variable->name));
  if (!runner->restored) runner->restored = saver_restored(&runner->arena, runner->graph);
  if (!runner->restored) return false;
  Restored restored = runner->restored[variable->id];
  return restored.key.data && graph_has_checkpoint(runner->graph) &&
         read_restored(arena, variable, restored, value);
}

static void tell_value(void *data, Value value, Datum *datum) {
  const Runner *runner = data;
  if (runner->on_value) runner->on_value(runner->observer, value, datum);
}

static void tell_inputs(void *data, Node *node, Datum **inputs) {
  const Runner *runner = data;
  if (runner->on_inputs) runner->on_inputs(runner->observer, node, inputs);
}

static void tell_progress(void *data, double done) {
  const Runner *runner = data;
  double span = runner->progress_end - runner->progress_start;
  if (runner->options->on_progress && span > 0)
    runner->options->on_progress(runner->options->progress_data,
                                 runner->progress_start + done * span);
}

// Groups are taken apart, so that a table that graft cannot fill keeps no variable from its value.
static bool list_initializers(Runner *runner) {
  Context *context = runner->context;
  NodeList pending = {0};
  uint8_t *is_seen = mem_zeroed(context, runner->graph->node_count, 1);
  meta_initializers(runner->graph, meta_open(&runner->arena, runner->graph), &pending);
  Node *start = pending.count ? NULL : body_node(runner->graph->main, STR(INITIALIZER_NAME));
  if (start) (void)vec_push(context, &pending, start);
  while (pending.count && !failed(context)) {
    Node *node = vec_pop(&pending);
    if (is_seen[node->id]) continue;
    is_seen[node->id] = true;
    if (!node_is(node, "NoOp")) (void)vec_push(context, &runner->initializers, node);
    for (size_t i = 0; node_is(node, "NoOp") && i < node->control_count; i++)
      (void)vec_push(context, &pending, node_control_input(node, i));
  }
  mem_free(context, is_seen);
  vec_free(context, &pending);
  return !failed(context);
}

static bool add_endpoints(Runner *runner, Endpoints *endpoints, const SignatureTensor *tensors,
                          size_t count) {
  for (size_t i = 0; i < count; i++) {
    SignatureTensor at = tensors[i];
    (void)vec_push(runner->context, endpoints,
                   (Endpoint){at.key, at.value, at.dtype, .shape = at.shape});
  }
  return !failed(runner->context);
}

static bool choose_signature(Runner *runner, Str name) {
  size_t count = 0, candidate_count = 0;
  const Signature *signatures = graph_signatures(&runner->arena, runner->graph, &count);
  const Signature *chosen = NULL, *only = NULL;
  for (size_t i = 0; signatures && i < count; i++) {
    if (str_equal(signatures[i].name, name.size ? name : DEFAULT_SIGNATURE))
      chosen = &signatures[i];
    if (!str_equal(signatures[i].name, INIT_SIGNATURE))
      only = candidate_count++ ? NULL : &signatures[i];
  }
  if (!chosen && !name.size) chosen = only;
  if (chosen) {
    Signature flat = signature_flatten(&runner->arena, runner->graph, chosen);
    return add_endpoints(runner, &runner->signature_inputs, flat.inputs, flat.input_count) &&
           add_endpoints(runner, &runner->signature_outputs, flat.outputs, flat.output_count);
  }
  if (candidate_count == 0 || (!name.size && runner->options->fetch_count))
    return !failed(runner->context);
  signature_find(runner->graph, meta_open(&runner->arena, runner->graph),
                 name.size ? name : DEFAULT_SIGNATURE);
  if (runner->context->status == STATUS_FAILED) runner->context->status = STATUS_USAGE;
  return false;
}

bool runner_open(Runner *runner, Graph *graph, const EvalOptions *options) {
  *runner = (Runner){graph, graph->context, {.context = graph->context}, .options = options};
  runner->interpreter = (Interpreter){
      graph, .hooks = {runner, load_variable, tell_value, tell_progress, tell_inputs}};
  return graph_refresh_ops(graph) && choose_signature(runner, options->signature) &&
         list_initializers(runner);
}

void runner_restart(Runner *runner) {
  interpreter_free(&runner->interpreter);
  runner->is_started = false;
}

void runner_close(Runner *runner) {
  if (!runner->graph) return;
  Context *context = runner->context;
  interpreter_free(&runner->interpreter);
  vec_free(context, &runner->signature_inputs);
  vec_free(context, &runner->signature_outputs);
  vec_free(context, &runner->inputs);
  vec_free(context, &runner->outputs);
  vec_free(context, &runner->initializers);
  vec_free(context, &runner->unknowable);
  arena_free(&runner->arena);
}

static void run_initializer(Runner *runner, Node *initializer, bool widens) {
  Value target = node_output(initializer, PORT_CONTROL);
  Request request = {.fetches = &target, .fetch_count = 1, .widens = widens};
  NodeList nodes = {0};
  bool writes = false;
  interpreter_list_nodes(&runner->interpreter, &request, &nodes);
  for (size_t i = 0; i < nodes.count; i++)
    writes |= node_has_trait(nodes.items[i], TRAIT_WRITES_VARIABLE);
  if (writes && interpret(&runner->interpreter, &request) != EVAL_DONE)
    for (size_t i = 0; i < nodes.count; i++)
      if (node_is_variable(nodes.items[i]))
        (void)vec_push(runner->context, &runner->unknowable, nodes.items[i]);
  vec_free(runner->context, &nodes);
}

// The arrays live in `arena`.
static bool fill_request(Runner *runner, Arena *arena, Request *request) {
  Feed *feeds = ARENA_NEW(arena, Feed, runner->inputs.count);
  Value *fetches = ARENA_NEW(arena, Value, runner->outputs.count);
  if (!feeds || !fetches) return false;
  for (size_t i = 0; i < runner->inputs.count; i++)
    feeds[i] = (Feed){runner->inputs.items[i].value, runner->inputs.items[i].tensor};
  for (size_t i = 0; i < runner->outputs.count; i++) fetches[i] = runner->outputs.items[i].value;
  request->rotates_feeds = true;
  request->feeds = feeds;
  request->feed_count = runner->inputs.count;
  request->fetches = fetches;
  request->fetch_count = runner->outputs.count;
  return !failed(runner->context);
}

EvalOutcome runner_run(Runner *runner, const Request *settings) {
  if (!runner->is_started) runner->unknowable.count = 0;
  for (size_t i = 0; !runner->is_started && i < runner->initializers.count; i++)
    run_initializer(runner, runner->initializers.items[i], settings->widens);
  runner->is_started = true;
  Arena arena = {.context = runner->context};
  Request request = *settings;
  EvalOutcome outcome = fill_request(runner, &arena, &request)
                            ? interpret(&runner->interpreter, &request)
                            : EVAL_ERROR;
  arena_free(&arena);
  return outcome;
}

bool runner_list_nodes(Runner *runner, NodeList *nodes) {
  Arena arena = {.context = runner->context};
  Request request = {0};
  if (fill_request(runner, &arena, &request))
    interpreter_require_done(&runner->interpreter,
                             interpreter_list_nodes(&runner->interpreter, &request, nodes));
  arena_free(&arena);
  return !failed(runner->context);
}

// The sampler's inputs are the runner's that are not given, in their order.
static EvalOutcome run_sample(const Sampler *sampler, const Request *limits) {
  Runner *runner = sampler->data;
  const SampledInput *sampled = sampler->inputs;
  for (size_t i = 0; i < runner->inputs.count; i++)
    if (!runner->inputs.items[i].is_given) runner->inputs.items[i].tensor = sampled++->value;
  if (runner->interpreter.has_assigned) runner_restart(runner);
  return runner_run(runner, limits);
}

bool runner_make_sampler(Runner *runner, Sampler *sampler) {
  *sampler = (Sampler){runner->context,
                       ARENA_NEW(&runner->arena, SampledInput, runner->inputs.count),
                       .random = {runner->options->seed},
                       run_sample,
                       runner,
                       &runner->interpreter};
  for (size_t i = 0; sampler->inputs && i < runner->inputs.count; i++) {
    const Endpoint *input = &runner->inputs.items[i];
    if (input->is_given && input->tensor.shape.rank > 0 && input->shape.rank > 0 &&
        input->shape.dims[0] < 0)
      sampler->batch_size = input->tensor.shape.dims[0];
    if (input->is_given) continue;
    if (element_size(input->dtype) == 0)
      return fail(runner->context, STATUS_DECLINED, "input %s is of type %s, which has no samples",
                  QUOTED(input->name), dtype_name(input->dtype));
    sampler->inputs[sampler->input_count++] = (SampledInput){input->dtype, .shape = input->shape};
  }
  return !failed(runner->context);
}
