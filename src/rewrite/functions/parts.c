#include "rewrite/functions/parts.h"

#include "graph/call_graph.h"

static bool has_missing_input(const Node *node) {
  for (uint32_t i = 0; i < node_edge_count(node); i++)
    if (node->inputs[i].producer->flags & NODE_MISSING) return true;
  return false;
}

static bool has_broken_port(const NodeList *ports, uint32_t edge_count) {
  for (size_t i = 0; i < ports->count; i++) {
    const Node *port = ports->items[i];
    if ((port->flags & NODE_DUPLICATE) || node_edge_count(port) != edge_count ||
        has_missing_input(port))
      return true;
    if (!(port->flags & NODE_CONTROL_RESULT) &&
        (port->control_count || node_type(port, "T") == DT_INVALID))
      return true;
  }
  return false;
}

const char *function_obstacle(const Body *function) {
  static const char is_broken[] = "is not sound, as `graft check` will show";
  if (function_is_generic(function)) return "has attributes in its signature";
  if (node_bool(function->header, "_XlaMustCompile")) return "is compiled as a whole";
  if (has_broken_port(&function->arguments, 0) || has_broken_port(&function->results, 1) ||
      has_broken_port(&function->control_results, 1))
    return is_broken;
  EACH_NODE (node, function) {
    if ((node->flags & NODE_DUPLICATE) || has_missing_input(node)) return is_broken;
    if (node_has_trait(node, TRAITS_FLOW_START)) return "has TensorFlow 1 control flow";
  }
  return NULL;
}

bool function_check_movable(const Body *function) {
  Context *context = function->graph->context;
  const char *obstacle = failed(context) ? NULL : function_obstacle(function);
  if (obstacle) fail(context, STATUS_DECLINED, "function %s %s", QUOTED(function->name), obstacle);
  return !failed(context);
}

static bool is_marked_whole(const Node *node) {
  return node_bool(node, "_noinline") || node_bool(node, "_XlaMustCompile");
}

bool call_can_be_opened(const Node *node) {
  const Body *callee = node_call_target(node);
  return callee && !is_marked_whole(node) && !is_marked_whole(callee->header) &&
         node->input_count == callee->arguments.count &&
         node_output_count(node) == (int64_t)callee->results.count && !function_obstacle(callee);
}

static void copy_attrs_but(Graph *graph, Node *node, const Node *model, const char *excepted) {
  Arena arena = {.context = graph->context};
  size_t count;
  const NamedAttr *attrs = failed(graph->context) ? NULL : node_attrs(&arena, model, &count);
  for (size_t i = 0; attrs && i < count; i++)
    if (!str_is(attrs[i].name, excepted)) node_set_attr(graph, node, attrs[i].name, attrs[i].value);
  arena_free(&arena);
}

Body *function_add_like(Graph *graph, const Body *model, const char *suffix) {
  Buffer name = {.context = graph->context};
  buffer_append(&name, model->name);
  buffer_append(&name, str_from(suffix));
  Body *function = failed(graph->context) ? NULL : function_add(graph, buffer_str(&name));
  buffer_free(&name);
  if (function) copy_attrs_but(graph, function->header, model->header, "_input_shapes");
  return failed(graph->context) ? NULL : function;
}

Value function_add_argument_like(Graph *graph, Body *function, const Node *model) {
  DType dtype = value_dtype(node_output((Node *)model, 0));
  Node *argument = function_add_argument(graph, function, model->name, dtype);
  copy_attrs_but(graph, argument, model, "T");
  return node_output(argument, 0);
}

bool node_set_function(Graph *graph, Node *node, const char *attr, const Body *function) {
  if (failed(graph->context)) return false;
  Arena arena = {.context = graph->context};
  node_set_attr(graph, node, str_from(attr), attr_func(&arena, function->name, NULL, 0));
  arena_free(&arena);
  return !failed(graph->context);
}

bool functions_remove_if_unused(Graph *graph, const BodyList *functions) {
  Context *context = graph->context;
  if (functions->count == 0 || failed(context)) return !failed(context);
  CallGraph calls;
  BodyList pending = {0};
  call_graph_make(&calls, graph);
  for (size_t i = 0; i < functions->count; i++) vec_push(context, &pending, functions->items[i]);
  while (pending.count && keep_going(context)) {
    Body *function = vec_pop(&pending);
    if (function->is_removed || function_is_pinned(function) || call_graph_uses(&calls, function))
      continue;
    size_t first = pending.count;
    EACH_NODE (node, function) node_callees(node, &pending);
    for (size_t i = first; i < pending.count; i++) calls.bodies[pending.items[i]->id].use_count--;
    function_remove(graph, function);
  }
  vec_free(context, &pending);
  call_graph_free(&calls);
  return !failed(context);
}
