#include "model/entrances.h"

#include "graph/as_loaded.h"

typedef struct {
  Graph *graph;
  Tree *meta;
  SignatureObject object;
  Signature flat;
  Value *arguments;    // What the main graph has in the place of each.
  uint32_t *positions; // By the id of an argument.
  const Node **twins;  // By node id, in both directions.
  NodeList pending;    // Nodes of the main graph whose twins are not yet compared.
} Comparison;

static Entrances differ(const Node *node, const char *reason) {
  return (Entrances){ENTRANCES_DIFFER, reason, .node = node};
}

// graft puts in an Identity to keep a name.
static Value past_identities(const Signature *flat, Value value) {
  for (uint32_t left = value.node->body->graph->node_count; left; left--) {
    const Node *node = value.node;
    if (!node_is(node, "Identity") || node->input_count != 1 || node->control_count) break;
    for (size_t i = 0; (node->flags & NODE_FED) && i < flat->input_count; i++)
      if (flat->inputs[i].value.node == node) return value;
    value = node_input(node, 0);
  }
  return value;
}

static const Node *find_call(const Comparison *comparison) {
  NodeList nodes = {0};
  const Node *call = NULL;
  signature_nodes(comparison->graph, &comparison->flat, &nodes);
  for (size_t i = 0; i < nodes.count && !call; i++)
    if (node_call_target(nodes.items[i]) == comparison->object.function) call = nodes.items[i];
  vec_free(comparison->graph->context, &nodes);
  return call;
}

static Entrances compare_with_call(Comparison *comparison, const Node *call) {
  const Signature *flat = &comparison->flat;
  for (size_t i = 0; i < flat->output_count; i++) {
    Value output = past_identities(flat, flat->outputs[i].value);
    if (output.node != call || output.port != (int32_t)i)
      return differ(output.node, "gives other outputs in the main graph than its function does");
  }
  if (call->control_count || call->input_count != comparison->object.function->arguments.count)
    return differ(call, "runs more in the main graph than its function");
  for (size_t i = 0; i < call->input_count; i++)
    comparison->arguments[i] = past_identities(flat, node_input(call, i));
  return (Entrances){.agreement = ENTRANCES_AGREE};
}

static bool pair(Comparison *comparison, Value outer, Value inner) {
  if (inner.node->flags & NODE_ARGUMENT) {
    Value *known = &comparison->arguments[comparison->positions[inner.node->id]];
    if (outer.port == PORT_CONTROL) return !known->node || known->node == outer.node;
    if (!known->node) *known = outer;
    return value_equal(*known, outer);
  }
  const Signature *flat = &comparison->flat;
  for (size_t i = 0; (outer.node->flags & NODE_FED) && i < flat->input_count; i++)
    if (value_equal(flat->inputs[i].value, outer)) return false;
  const Node **twins = comparison->twins;
  if (!twins[outer.node->id] && !twins[inner.node->id] &&
      vec_push(comparison->graph->context, &comparison->pending, outer.node)) {
    twins[outer.node->id] = inner.node;
    twins[inner.node->id] = outer.node;
  }
  return twins[outer.node->id] == inner.node && outer.port == inner.port;
}

static bool pair_inputs(Comparison *comparison, const Node *outer, const Node *inner) {
  if (node_edge_count(outer) != node_edge_count(inner) || !nodes_compute_alike(outer, inner))
    return false;
  for (uint32_t i = 0; i < node_edge_count(outer); i++)
    if (!pair(comparison, edge_value(&outer->inputs[i]), edge_value(&inner->inputs[i])))
      return false;
  return true;
}

static bool is_copy(Comparison *comparison) {
  const Body *function = comparison->object.function;
  for (uint32_t i = 0; i < function->arguments.count; i++)
    comparison->positions[function->arguments.items[i]->id] = i;
  for (size_t i = 0; i < function->results.count; i++) {
    Value result = node_input(function->results.items[i], 0);
    if (!result.node || !pair(comparison, comparison->flat.outputs[i].value, result)) return false;
  }
  while (comparison->pending.count && keep_going(comparison->graph->context)) {
    const Node *outer = vec_pop(&comparison->pending);
    if (!pair_inputs(comparison, outer, comparison->twins[outer->id])) return false;
  }
  for (size_t i = 0; i < function->control_results.count; i++) {
    const Node *result = function->control_results.items[i];
    if (node_edge_count(result) && !comparison->twins[result->inputs[0].producer->id]) return false;
  }
  return true;
}

static bool has_same_keys(const Comparison *comparison, const Signature *signature) {
  const SignatureObject *object = &comparison->object;
  size_t inputs = 0, outputs = 0;
  EACH_FIELD (keyword, object->bare, BARE_FUNCTION_KEYWORD) {
    if (!signature_tensor(signature->inputs, signature->input_count, keyword->bytes)) return false;
    inputs++;
  }
  Tree *dict = tree_get(tree_get(object->concrete, CONCRETE_OUTPUTS), STRUCTURE_DICT);
  EACH_FIELD (entry, dict, DICT_VALUE_FIELDS) {
    if (!signature_tensor(signature->outputs, signature->output_count, tree_string(entry, MAP_KEY)))
      return false;
    outputs++;
  }
  return inputs == signature->input_count && outputs == signature->output_count &&
         comparison->flat.output_count == object->function->results.count;
}

bool value_may_stand_for(Value value, Tree *object) {
  Tree *constant = tree_get(object, OBJECT_CONSTANT);
  if (constant) return str_equal(tree_string(constant, SAVED_CONSTANT_OPERATION), value.node->name);
  if (tree_get(object, OBJECT_VARIABLE)) return node_is_variable(value.node);
  if (tree_get(object, OBJECT_ASSET))
    return node_is(value.node, "ReadVariableOp") || node_is_placeholder(value.node);
  return object != NULL;
}

static Entrances compare_arguments(Comparison *comparison) {
  const Signature *flat = &comparison->flat;
  Entrances found = {.agreement = ENTRANCES_AGREE};
  size_t position = 0, count = comparison->object.function->arguments.count, object_count;
  found.captured_objects = objects_captured(comparison->object.concrete, &found.capture_count);
  if (found.capture_count + flat->input_count > count)
    return differ(NULL, "has a function with too few arguments");
  EACH_FIELD (keyword, comparison->object.bare, BARE_FUNCTION_KEYWORD) {
    const SignatureTensor *input =
        signature_tensor(flat->inputs, flat->input_count, keyword->bytes);
    Value passed = comparison->arguments[position++];
    if (!input || (passed.node && !value_equal(passed, input->value)))
      return differ(passed.node, "passes its function other values than its inputs");
  }
  found.captured_values = comparison->arguments + count - found.capture_count;
  Tree **objects = objects_list(comparison->meta, &object_count);
  for (size_t i = 0; i < found.capture_count; i++) {
    Value passed = found.captured_values[i];
    uint64_t id = found.captured_objects[i];
    if (passed.node && !value_may_stand_for(passed, id < object_count ? objects[id] : NULL))
      return differ(passed.node, "passes its function other values than Python's objects");
  }
  return found;
}

static Entrances compare(Comparison *comparison, const Signature *signature) {
  Arena *arena = comparison->meta->arena;
  const Body *function = comparison->object.function;
  if (!function) return differ(NULL, "is missing from the object graph");
  if (!has_same_keys(comparison, signature)) return differ(NULL, "has other keys in Python");
  for (size_t i = 0; i < comparison->flat.output_count; i++)
    if (!comparison->flat.outputs[i].value.node) return differ(NULL, "names a missing value");
  if (function->results.count == 0) return (Entrances){.agreement = ENTRANCES_AGREE};
  comparison->arguments = ARENA_NEW(arena, Value, function->arguments.count + 1);
  comparison->positions = ARENA_NEW(arena, uint32_t, comparison->graph->node_count + 1);
  comparison->twins = ARENA_NEW(arena, const Node *, comparison->graph->node_count + 1);
  const Node *call = find_call(comparison);
  if (failed(arena->context)) return differ(NULL, "");
  Entrances found =
      call ? compare_with_call(comparison, call) : (Entrances){.agreement = ENTRANCES_AGREE};
  if (!call && !is_copy(comparison))
    return (Entrances){ENTRANCES_UNRELATED,
                       .reason =
                           "neither calls its function in the main graph nor is a copy of it"};
  return found.agreement == ENTRANCES_AGREE ? compare_arguments(comparison) : found;
}

Entrances entrances_compare(Graph *graph, Tree *meta, const Signature *signature) {
  if (failed(graph->context)) return differ(NULL, "");
  Comparison comparison = {graph, meta, objects_signature(graph, meta, signature->name),
                           .flat = signature_flatten(meta->arena, graph, signature)};
  Entrances found = compare(&comparison, signature);
  vec_free(graph->context, &comparison.pending);
  return found;
}

static void tell(Arena *arena, Str name, Entrances found, ProblemHandler handler, void *data) {
  bool is_sure = found.agreement == ENTRANCES_DIFFER;
  Diagnostic problem = {
      .severity = is_sure ? SEVERITY_ERROR : SEVERITY_WARNING,
      .kind = STR("entrances"),
      .node = found.node ? found.node->name : STR(""),
      .text = arena_format(arena,
                           "signature %s %s, so a server and tf.saved_model.load %sdisagree; "
                           "set_signature gives both the main graph's version",
                           QUOTED(name), found.reason, is_sure ? "" : "may ")};
  if (!failed(arena->context)) handler(data, found.node, &problem);
}

bool graph_find_split_entrances(Graph *graph, ProblemHandler handler, void *data) {
  if (!graph_has_objects(graph)) return true;
  Arena arena = {.context = graph->context};
  Tree *meta = meta_open(&arena, graph);
  size_t count;
  const Signature *signatures = graph_signatures(&arena, graph, &count);
  for (size_t i = 0; i < count; i++) {
    if (str_equal(signatures[i].name, INIT_SIGNATURE)) continue;
    Entrances found = entrances_compare(graph, meta, &signatures[i]);
    if (found.agreement != ENTRANCES_AGREE) tell(&arena, signatures[i].name, found, handler, data);
  }
  Trees names = {0};
  objects_signature_names(meta, &names);
  for (size_t i = 0; i < names.count; i++)
    if (!signature_named(signatures, count, names.items[i]->bytes))
      tell(&arena, names.items[i]->bytes, differ(NULL, "is only in the object graph"), handler,
           data);
  vec_free(graph->context, &names);
  arena_free(&arena);
  return !failed(graph->context);
}
