#include "graph/function.h"

#include "format/fields.h"
#include "graph/build.h"
#include "graph/internal.h"

bool check_live_body(Graph *graph, const Body *body) {
  if (failed(graph->context)) return false;
  if (body->graph != graph)
    return fail(graph->context, STATUS_FAILED, "the body is in another graph");
  return !body->is_removed ||
         fail(graph->context, STATUS_FAILED, "function %s was removed", QUOTED(body->name));
}

static bool check_function(Graph *graph, const Body *body) {
  return !failed(graph->context) && check_live_body(graph, body) &&
         (body_is_function(body) ||
          fail(graph->context, STATUS_FAILED, "the main graph is not a function"));
}

static bool function_name_is_taken(const void *owner, Str name) {
  const Graph *graph = owner;
  const Op *op = graph_find_op(graph, name);
  return graph_function(graph, name) || (op && op->node_count) ||
         registry_find(graph->registry, name);
}

Body *function_add(Graph *graph, Str name) {
  if (name.size == 0 || !utf8_is_valid(name))
    fail(graph->context, STATUS_FAILED, "%s cannot name a function", QUOTED(name));
  if (failed(graph->context)) return NULL;
  Str unique = unique_name(graph, &graph->function_counters, name, function_name_is_taken, graph);
  Body *function = unique.data ? body_allocate(graph, unique) : NULL;
  if (!function) return NULL;
  function->is_removed = true;
  function->header =
      create_node(function, unique, graph_op(graph, STR("_Function")), NODE_HEADER, NULL, 0);
  return function->header && raw_set_function_removed(function, false) ? function : NULL;
}

bool function_is_pinned(const Body *function) {
  return function->in_object_graph || function->in_gradients;
}

bool function_drop_gradient_entries(Graph *graph, Body *function) {
  if (!check_function(graph, function)) return false;
  if (!function->in_gradients) return true;
  if (!raw_save(graph, NULL, &function->in_gradients, sizeof function->in_gradients)) return false;
  function->in_gradients = false;
  return raw_touch(function->header);
}

bool function_is_generic(const Body *function) {
  return function->is_generic;
}

bool function_is_stateful(const Body *function) {
  if (wire_get_value(function->signature, OP_DEF_IS_STATEFUL)) return true;
  EACH_NODE (node, function)
    if (node_is_stateful(node)) return true;
  return false;
}

bool function_remove(Graph *graph, Body *function) {
  if (!check_function(graph, function)) return false;
  if (function_is_pinned(function))
    return fail(graph->context, STATUS_FAILED, "function %s cannot be removed: %s names it",
                QUOTED(function->name),
                function->in_object_graph ? "the object graph" : "a gradient entry");
  EACH_NODE (node, function)
    if (!raw_remove_node(node)) return false;
  return raw_set_function_removed(function, true);
}

// TensorFlow wants the names in a signature to be lower-case letters, digits and underscores.
static Str port_name(Body *function, Str wanted, bool (*is_taken)(const void *, Str)) {
  Graph *graph = function->graph;
  Buffer name = {.context = graph->context};
  for (size_t i = 0; i < wanted.size; i++) {
    char c = wanted.data[i], lower = (char)(c | 0x20);
    bool is_letter = lower >= 'a' && lower <= 'z', is_digit = c >= '0' && c <= '9';
    if (i == 0 && !is_letter) buffer_push(&name, 'x');
    buffer_push(&name, (char)(is_letter ? lower : is_digit ? c : '_'));
  }
  if (wanted.size == 0) buffer_push(&name, 'x');
  Str unique = failed(graph->context) ? (Str){0}
                                      : unique_name(graph, &function->name_counters,
                                                    buffer_str(&name), is_taken, function);
  buffer_free(&name);
  return unique;
}

bool result_name_is_taken(const void *function, Str name) {
  const Body *body = function;
  return names_find(body->graph, &body->result_names, name) != NULL;
}

static bool port_name_is_taken(const void *function, Str name) {
  return result_name_is_taken(function, name) || body_name_is_taken(function, name);
}

// `_input_shapes` has one entry for each argument.
static bool forget_input_shapes(Graph *graph, Body *function) {
  return node_remove_attr(graph, function->header, STR("_input_shapes"));
}

Node *function_add_argument(Graph *graph, Body *function, Str name, DType dtype) {
  if (!check_function(graph, function)) return NULL;
  if (dtype == DT_INVALID)
    fail(graph->context, STATUS_FAILED, "argument %s needs a type", QUOTED(name));
  Node *argument = create_node(function, port_name(function, name, port_name_is_taken),
                               graph_op(graph, STR("_Arg")), NODE_ARGUMENT, NULL, 0);
  return argument && store_attr(graph, argument, TYPE_ATTR, attr_type(dtype_base(dtype))) &&
                 forget_input_shapes(graph, function)
             ? argument
             : NULL;
}

Node *function_add_result(Graph *graph, Body *function, Str name, Value value) {
  if (!check_function(graph, function) || !check_data_value(function, value)) return NULL;
  DType dtype = dtype_base(value_dtype(value));
  if (dtype == DT_INVALID)
    node_fail(value.node, STATUS_FAILED, "it cannot be a result, as its type is unknown");
  Node *result = create_node(function, port_name(function, name, port_name_is_taken),
                             graph_op(graph, STR("_Retval")), NODE_RESULT, &value, 1);
  return result && store_attr(graph, result, TYPE_ATTR, attr_type(dtype)) ? result : NULL;
}

Node *function_add_control_result(Graph *graph, Body *function, Node *node) {
  Value edge = node_output(node, PORT_CONTROL);
  if (!check_function(graph, function) || !check_source(function, edge)) return NULL;
  EACH_USE (use, node)
    if (use->consumer->flags & NODE_CONTROL_RESULT) return use->consumer;
  Str name =
      unique_name(graph, &function->name_counters, node->name, result_name_is_taken, function);
  return create_node(function, name, graph_op(graph, STR("_Retval")),
                     NODE_RESULT | NODE_CONTROL_RESULT, &edge, 1);
}

bool function_remove_port(Graph *graph, Node *port) {
  if (!check_editable(graph, port)) return false;
  if (!(port->flags & (NODE_ARGUMENT | NODE_RESULT)))
    return node_fail(port, STATUS_FAILED, "it is neither an argument nor a result");
  if (port->uses)
    return node_fail(port, STATUS_FAILED, "it cannot be removed while %s uses it",
                     LABEL(port->uses->consumer));
  if ((port->flags & NODE_ARGUMENT) &&
      (!forget_input_shapes(graph, port->body) || !colocation_retarget(port, (Str){0})))
    return false;
  return raw_unlist(port) && raw_remove_node(port);
}

// One function's nodes on their way into another body.
typedef struct {
  Graph *graph;
  Body *target;
  Map nodes;     // From names in the source to the copies, and to what stands for the arguments.
  Map arguments; // From an argument's name to its position.
  const Value *values;
} Copy;

static Value copied_value(Copy *copy, Value value) {
  const MapEntry *argument =
      value.node->flags & NODE_ARGUMENT ? map_find(&copy->arguments, value.node->name) : NULL;
  Node *node = map_get(&copy->nodes, value.node->name);
  if (argument && value.port == 0) return copy->values[argument->number];
  if (!node) node = body_missing_node(copy->target, value.node->name);
  if (value.port >= PORT_SPELLED && !body_is_function(copy->target))
    node_fail(value.node, STATUS_DECLINED,
              "the numbers of its outputs are unknown; declare its op");
  return node_output(node, value.port);
}

static bool copy_edges(Copy *copy, Node *node, const Node *source) {
  if (!node_reserve_edges(node, node_edge_count(source))) return false;
  for (uint32_t i = 0; i < node_edge_count(source); i++) {
    Value input = copied_value(copy, edge_value(&source->inputs[i]));
    if (failed(copy->graph->context) || !raw_push_edge(node, input)) return false;
  }
  return true;
}

static bool copy_nodes(Copy *copy, const Body *source, Str prefix) {
  Context *context = copy->graph->context;
  for (size_t i = 0; i < source->arguments.count; i++) {
    Str name = source->arguments.items[i]->name;
    if (!check_data_value(copy->target, copy->values[i])) return false;
    MapEntry *position = map_entry(context, &copy->arguments, name);
    if (!position || !map_put(context, &copy->nodes, name, copy->values[i].node)) return false;
    position->number = (int64_t)i;
  }
  Buffer name = {.context = context};
  EACH_NODE (node, source) {
    if (node->flags & NODE_DUPLICATE)
      node_fail(node, STATUS_FAILED, "another node has the same name");
    name.size = 0;
    buffer_append(&name, prefix);
    buffer_append(&name, node->name);
    Node *clone = node_clone(copy->graph, copy->target, node, buffer_str(&name), NULL, 0);
    if (!clone || !map_put(context, &copy->nodes, node->name, clone)) break;
  }
  buffer_free(&name);
  EACH_NODE (node, source) {
    Node *clone = map_get(&copy->nodes, node->name);
    if (failed(context) || !copy_edges(copy, clone, node)) break;
    if (copy->graph->has_internal_attrs) colocation_copy(clone, node, &copy->nodes);
  }
  return !failed(context);
}

static void copy_free(Copy *copy) {
  map_free(copy->graph->context, &copy->nodes);
  map_free(copy->graph->context, &copy->arguments);
}

static Value copied_result(Copy *copy, const Node *result) {
  if (node_edge_count(result)) return copied_value(copy, edge_value(&result->inputs[0]));
  node_fail(result, STATUS_FAILED, "the function gives it no value");
  return (Value){0};
}

bool function_copy_into(Graph *graph, Body *target, const Body *source, Str prefix,
                        const Value *arguments, Value *results, NodeList *controls) {
  if (!check_function(graph, source) || !check_live_body(graph, target)) return false;
  if (source == target || function_is_generic(source))
    return fail(graph->context, STATUS_DECLINED, "function %s cannot be copied in: it %s",
                QUOTED(source->name),
                source == target ? "calls itself" : "has attributes in its signature");
  Copy copy = {.graph = graph, .target = target, .values = arguments};
  copy_nodes(&copy, source, prefix);
  for (size_t i = 0; i < source->results.count && !failed(graph->context); i++)
    results[i] = copied_result(&copy, source->results.items[i]);
  for (size_t i = 0; controls && i < source->control_results.count && !failed(graph->context); i++)
    (void)vec_push(graph->context, controls,
                   copied_result(&copy, source->control_results.items[i]).node);
  copy_free(&copy);
  return !failed(graph->context);
}

static Node *clone_port(Body *function, const Node *port) {
  uint32_t kept_flags = NODE_PSEUDO | NODE_CONTROL_RESULT | NODE_RETYPED | NODE_DUPLICATE;
  Node *clone = create_node(function, port->name, port->op, port->flags & kept_flags, NULL, 0);
  if (!clone || !copy_contents(clone, port)) return NULL;
  if (edits_if_any(port)) clone->edits->resource_id_plus_1 = port->edits->resource_id_plus_1;
  return clone;
}

static void clone_results(Copy *copy, const NodeList *results) {
  for (size_t i = 0; i < results->count && !failed(copy->graph->context); i++) {
    Node *clone = clone_port(copy->target, results->items[i]);
    if (clone) copy_edges(copy, clone, results->items[i]);
  }
}

Body *function_clone(Graph *graph, const Body *source, Str name) {
  if (!check_function(graph, source)) return NULL;
  Body *function = function_add(graph, name.size ? name : source->name);
  Value *arguments = mem_zeroed(graph->context, source->arguments.count, sizeof *arguments);
  Copy copy = {.graph = graph, .target = function, .values = arguments};
  if (function && arguments && copy_contents(function->header, source->header)) {
    function->signature = source->signature;
    function->is_generic = source->is_generic;
    for (size_t i = 0; i < source->arguments.count; i++)
      arguments[i] = node_output(clone_port(function, source->arguments.items[i]), 0);
    if (!failed(graph->context)) copy_nodes(&copy, source, STR(""));
    clone_results(&copy, &source->results);
    clone_results(&copy, &source->control_results);
  }
  copy_free(&copy);
  mem_free(graph->context, arguments);
  return failed(graph->context) ? NULL : function;
}
