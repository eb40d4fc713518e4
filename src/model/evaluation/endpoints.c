// Finds a runner's inputs and outputs by their names, and reads the inputs that are given.
#include "model/evaluation/runner.h"

#include "base/suggest.h"
#include "eval/convert.h"
#include "eval/npy.h"
#include "graph/keep.h"
#include "io/path.h"
#include "model/signature.h"
#include "shapes/shapes.h"

static Endpoint endpoint_of(Str name, Value value) {
  if (!value.node || value.port == PORT_CONTROL) return (Endpoint){.name = name};
  int64_t count = node_output_count(value.node);
  if (count >= 0 && value.port >= count) return (Endpoint){.name = name};
  return (Endpoint){name, value, dtype_base(value_dtype(value)), .shape = SHAPE_UNKNOWN};
}

// A plain graph has a key's tensor under the name that `extract_signature` made of that key.
static Endpoint find_endpoint(Runner *runner, const Endpoints *keyed, Str name) {
  Str node_name = key_as_node_name(&runner->arena, name);
  for (size_t i = 0; i < keyed->count; i++)
    if (str_equal(keyed->items[i].name, name)) return keyed->items[i];
  Endpoint found = endpoint_of(name, body_value(runner->graph->main, name));
  for (size_t i = 0; i < keyed->count && !found.value.node; i++)
    if (str_equal(key_as_node_name(&runner->arena, keyed->items[i].name), name))
      found = keyed->items[i];
  if (!found.value.node && !keyed->count && str_find(name, ':') == name.size)
    found = endpoint_of(name, body_value(runner->graph->main, node_name));
  found.name = name;
  return found;
}

Endpoint runner_find_output(Runner *runner, Str name) {
  return find_endpoint(runner, &runner->signature_outputs, name);
}

// A session lets a caller feed any shape that the placeholder allows, whatever the signature says.
Endpoint runner_find_input(Runner *runner, Str name) {
  Endpoint input = find_endpoint(runner, &runner->signature_inputs, name);
  Shape inferred = input.value.node ? value_shape(input.value) : SHAPE_UNKNOWN;
  if (inferred.rank >= 0) input.shape = inferred;
  return input;
}

static bool fail_unknown(Runner *runner, const char *role, const Endpoints *keyed, Str name) {
  enum { MOST_LISTED = 8 };
  Suggestion suggestion = {.wanted = name};
  Buffer keys = {.context = runner->context};
  for (size_t i = 0; i < keyed->count; i++) {
    suggestion_offer(&suggestion, keyed->items[i].name);
    if (i < MOST_LISTED)
      buffer_format(&keys, "%s%s", i ? ", " : "; the signature has ", QUOTED(keyed->items[i].name));
  }
  EACH_NODE (node, runner->graph->main) suggestion_offer(&suggestion, node->name);
  buffer_push(&keys, '\0');
  if (!failed(runner->context))
    fail(runner->context, STATUS_USAGE, "there is no %s %s%s", role, QUOTED(name),
         suggestion.best.size ? HINT(&suggestion) : keys.data);
  buffer_free(&keys);
  return false;
}

static bool is_used_as_data(const Node *node) {
  EACH_USE (use, node)
    if (use->port != PORT_CONTROL && !(use->consumer->flags & NODE_ANCHOR)) return true;
  return false;
}

// This leaves out what only sets state up or keeps it, and lists, which cannot be fetched.
static bool looks_like_output(Node *node) {
  DType dtype = value_dtype(node_output(node, 0));
  return node->input_count > 0 && node_output_count(node) != 0 && !is_used_as_data(node) &&
         !node_has_control_uses(node) && !node_is_placeholder(node) &&
         !(node_keep_reasons(node) & (KEEP_SAVER | KEEP_ASSET)) && !dtype_is_ref(dtype) &&
         dtype != DT_VARIANT && dtype != DT_RESOURCE && !node_is_variable(node_input(node, 0).node);
}

static void add_outputs_of(Runner *runner, Node *node) {
  int64_t count = node_output_count(node);
  for (int32_t port = 0; port < (count < 0 ? 1 : count) && keep_going(runner->context); port++) {
    Str name =
        port ? arena_format(&runner->arena, "%.*s:%d", (int)node->name.size, node->name.data, port)
             : node->name;
    (void)vec_push(runner->context, &runner->outputs, endpoint_of(name, node_output(node, port)));
  }
}

// Marks, by node id, what lies within a TensorFlow 1 branch or loop, and so may have no value.
static void mark_enclosed_nodes(Graph *graph, bool *is_enclosed) {
  NodeList pending = {0};
  EACH_NODE (node, graph->main)
    if (node_has_trait(node, TRAIT_SWITCH | TRAIT_ENTER))
      is_enclosed[node->id] = vec_push(graph->context, &pending, node);
  while (pending.count && keep_going(graph->context)) {
    const Node *node = vec_pop(&pending);
    EACH_USE (use, node)
      if (!is_enclosed[use->consumer->id] &&
          !node_has_trait(use->consumer, TRAIT_MERGE | TRAIT_EXIT))
        is_enclosed[use->consumer->id] = vec_push(graph->context, &pending, use->consumer);
  }
  vec_free(graph->context, &pending);
}

static void add_unused_values(Runner *runner) {
  bool *is_enclosed = mem_zeroed(runner->context, runner->graph->node_count, sizeof *is_enclosed);
  if (!is_enclosed) return;
  mark_enclosed_nodes(runner->graph, is_enclosed);
  EACH_NODE (node, runner->graph->main)
    if (!is_enclosed[node->id] && looks_like_output(node)) add_outputs_of(runner, node);
  mem_free(runner->context, is_enclosed);
}

bool runner_add_usual_outputs(Runner *runner) {
  Context *context = runner->context;
  Body *main = runner->graph->main;
  for (size_t i = 0; i < runner->signature_outputs.count; i++)
    (void)vec_push(context, &runner->outputs, runner->signature_outputs.items[i]);
  EACH_NODE (node, main) {
    if (node_is(node, "_Retval") && node->input_count)
      (void)vec_push(context, &runner->outputs,
                     endpoint_of(node_input(node, 0).node->name, node_input(node, 0)));
    else if ((node_keep_reasons(node) & KEEP_ASKED) && !(node->flags & NODE_FED))
      add_outputs_of(runner, node);
  }
  if (runner->outputs.count == 0) add_unused_values(runner);
  return !failed(context);
}

bool runner_choose_outputs(Runner *runner) {
  const EvalOptions *options = runner->options;
  for (size_t i = 0; i < options->fetch_count; i++)
    (void)vec_push(runner->context, &runner->outputs,
                   runner_find_output(runner, options->fetches[i]));
  if (!options->fetch_count) runner_add_usual_outputs(runner);
  for (size_t i = 0; i < runner->outputs.count; i++)
    if (!runner->outputs.items[i].value.node)
      return fail_unknown(runner, "output", &runner->signature_outputs,
                          runner->outputs.items[i].name);
  return (runner->outputs.count ||
          fail(runner->context, STATUS_USAGE, "nothing looks like an output: name one to fetch")) &&
         !failed(runner->context);
}

static bool is_input(const Runner *runner, Value value) {
  for (size_t i = 0; i < runner->inputs.count; i++)
    if (value_equal(runner->inputs.items[i].value, value)) return true;
  return false;
}

static bool read_text(Runner *runner, Endpoint *input, Str text) {
  const char *path = arena_copy(&runner->arena, text).data;
  if (!path) return false;
  bool is_file = path_name_ends_with(path, ".npy") || path_name_ends_with(path, ".npz") ||
                 (input->dtype != DT_STRING && strchr(path, '/'));
  return is_file ? npy_read(&runner->arena, &input->tensor, path)
                 : tensor_parse(&runner->arena, &input->tensor,
                                input->dtype ? input->dtype : DT_FLOAT, text);
}

static bool check_shape(Runner *runner, const Endpoint *input) {
  if (shapes_are_compatible(input->tensor.shape, input->shape)) return true;
  Buffer text = {.context = runner->context};
  shape_print(&text, input->tensor.shape);
  buffer_append(&text, STR(", but the graph takes "));
  shape_print(&text, input->shape);
  fail(runner->context, STATUS_USAGE, "it has the shape %.*s", (int)text.size, text.data);
  buffer_free(&text);
  return false;
}

bool runner_give_input(Runner *runner, const GivenInput *given) {
  Endpoint input = runner_find_input(runner, given->name);
  if (!input.value.node)
    return fail_unknown(runner, "input", &runner->signature_inputs, given->name);
  if (is_input(runner, input.value))
    return fail(runner->context, STATUS_USAGE, "input %s is given twice", QUOTED(given->name));
  input.tensor = given->tensor;
  input.is_given = true;
  // The value of a variable is fed for its handle.
  if (input.dtype == DT_RESOURCE) {
    input.dtype = node_type(input.value.node, "dtype");
    input.shape = SHAPE_UNKNOWN;
  }
  bool fits = (input.tensor.dtype || read_text(runner, &input, given->text)) &&
              (!input.dtype || tensor_convert(&runner->arena, &input.tensor, input.dtype)) &&
              check_shape(runner, &input);
  if (!fits) return fail_within(runner->context, "input %s", QUOTED(given->name));
  return vec_push(runner->context, &runner->inputs, input);
}

static bool must_be_fed(const Node *node) {
  return !body_is_function(node->body) && node->input_count == 0 &&
         node_has_trait(node, TRAIT_PLACEHOLDER | TRAIT_PORT);
}

// A signature may feed any tensor, but one that follows from a given value is computed.
static void add_needed_keys(Runner *runner, const NodeList *needed) {
  uint8_t *is_needed = mem_zeroed(runner->context, runner->graph->node_count, 1);
  size_t given_key_count = 0, given_count = runner->inputs.count;
  for (size_t i = 0; is_needed && i < needed->count; i++) is_needed[needed->items[i]->id] = true;
  for (size_t i = 0; i < runner->signature_inputs.count; i++)
    given_key_count += is_input(runner, runner->signature_inputs.items[i].value);
  for (size_t i = 0; is_needed && i < runner->signature_inputs.count; i++) {
    Endpoint input = runner_find_input(runner, runner->signature_inputs.items[i].name);
    const Node *node = input.value.node;
    if (node && is_needed[node->id] && !is_input(runner, input.value) &&
        (must_be_fed(node) || (given_key_count == given_count && !node_is_placeholder(node))))
      (void)vec_push(runner->context, &runner->inputs, input);
  }
  mem_free(runner->context, is_needed);
}

bool runner_add_open_inputs(Runner *runner) {
  NodeList needed = {0};
  if (runner->signature_inputs.count && runner_list_nodes(runner, &needed))
    add_needed_keys(runner, &needed);
  needed.count = 0;
  runner_list_nodes(runner, &needed);
  for (size_t i = 0; i < needed.count && !failed(runner->context); i++) {
    if (!must_be_fed(needed.items[i])) continue;
    Endpoint input = endpoint_of(needed.items[i]->name, node_output(needed.items[i], 0));
    if (!input.value.node) continue;
    input.shape = value_shape(input.value);
    (void)vec_push(runner->context, &runner->inputs, input);
  }
  vec_free(runner->context, &needed);
  return !failed(runner->context);
}
