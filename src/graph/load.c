// Indexes a checked GraphDef: its main graph and its library of functions.
#include "format/fields.h"
#include "graph/keep.h"
#include "graph/load_nodes.h"

// Pseudo nodes have no NodeDef, so their attributes are held as edits from the start.
static bool load_attrs(Node *node, Str message, uint32_t tag) {
  for (Str entry; wire_next_bytes(&message, tag, &entry);) {
    NamedAttr attr = attr_decode_entry(entry);
    if (!raw_set_attr(node, attr) || !index_attr(node, attr)) return false;
  }
  return true;
}

static Node *load_port(Body *function, Str name, uint32_t flags) {
  Graph *graph = function->graph;
  Op *op = graph_op(graph, flags & NODE_ARGUMENT ? STR("_Arg") : STR("_Retval"));
  Node *port = node_allocate(function, name.data ? name : STR(""), op, flags);
  bool is_listed = port && node_edits(port) && vec_push(graph->context, node_list(port), port) &&
                   names_insert_all(graph->context, node_name_table(port), &port, 1);
  return is_listed ? port : NULL;
}

static bool load_declared_port(Body *function, Str declaration, uint32_t flags) {
  Node *port = load_port(function, wire_get_bytes(declaration, ARG_DEF_NAME), flags);
  if (!port) return false;
  port->edits->declaration = declaration;
  DType type = (DType)(uint32_t)wire_get_value(declaration, ARG_DEF_TYPE);
  return type == DT_INVALID || wire_get_value(declaration, ARG_DEF_IS_REF) ||
         raw_set_attr(port, (NamedAttr){TYPE_ATTR, attr_type(type)});
}

static bool load_signature(Graph *graph, const WireField *definition) {
  Str signature = wire_get_bytes(definition->bytes, FUNCTION_SIGNATURE);
  Str name = wire_get_bytes(signature, OP_DEF_NAME);
  Body *function = body_allocate(graph, name.data ? name : STR(""));
  MapEntry *entry = function ? map_entry(graph->context, &graph->functions, function->name) : NULL;
  if (!entry) return false;
  if (!entry->pointer) entry->pointer = function;
  function->field = definition->whole;
  function->signature = signature;
  function->header =
      node_allocate(function, function->name, graph_op(graph, STR("_Function")), NODE_HEADER);
  for (WireField field; !failed(graph->context) && wire_next(&signature, &field);) {
    if (field.tag == OP_DEF_INPUT) load_declared_port(function, field.bytes, NODE_ARGUMENT);
    if (field.tag == OP_DEF_OUTPUT) load_declared_port(function, field.bytes, NODE_RESULT);
    function->is_generic |= field.tag == OP_DEF_ATTR;
  }
  return !failed(graph->context);
}

static bool connect_result(Node *result, Value value) {
  if (!result || !value.node) return false;
  return (node_edge_count(result) == 0 || raw_pop_edge(result)) && raw_push_edge(result, value);
}

static bool load_result(Body *function, NodeLoader *loader, MapPair pair) {
  Node *result = names_find(function->graph, &function->result_names, pair.key);
  Value value = resolve_input(function, loader, pair.value.data ? pair.value : STR(""));
  return !result || (result->flags & NODE_CONTROL_RESULT) || connect_result(result, value);
}

// A control result may share its name with a result, and is then the table's duplicate.
static bool load_control_result(Body *function, MapPair pair) {
  Node *result = names_find(function->graph, &function->result_names, pair.key);
  if (!result || !(result->flags & NODE_CONTROL_RESULT))
    result = load_port(function, pair.key, NODE_RESULT | NODE_CONTROL_RESULT);
  Node *node = body_missing_node(function, pair.value.data ? pair.value : STR(""));
  return connect_result(result, node_output(node, PORT_CONTROL));
}

static bool load_argument_entry(Body *function, const WireField *field) {
  uint64_t index = wire_get_value(field->bytes, MAP_INT_KEY);
  if (index >= function->arguments.count) return true;
  Node *argument = function->arguments.items[index];
  if (field->tag == FUNCTION_ARGUMENT_ATTRS)
    return load_attrs(argument, wire_get_bytes(field->bytes, MAP_VALUE), ARGUMENT_ATTRS_ATTR);
  argument->edits->resource_id_plus_1 = (uint32_t)wire_get_value(field->bytes, MAP_INT_VALUE) + 1;
  return true;
}

static void mark_unedited(Body *function) {
  const NodeList *lists[] = {&function->arguments, &function->results, &function->control_results};
  for (size_t i = 0; i < COUNT_OF(lists); i++)
    for (size_t j = 0; j < lists[i]->count; j++) lists[i]->items[j]->flags &= ~(uint32_t)NODE_DIRTY;
  function->header->flags &= ~(uint32_t)NODE_DIRTY;
  function->edit_count = 0;
}

static bool load_function(Body *function, NodeLoader *loader) {
  Context *context = function->graph->context;
  Str message = function_message(function);
  size_t node_count = 0;
  for (Str rest = message, node; wire_next_bytes(&rest, FUNCTION_NODE, &node);) node_count++;
  if (!load_nodes(function, loader, message, FUNCTION_NODE, node_count) ||
      !load_attrs(function->header, message, FUNCTION_ATTR))
    return false;
  for (WireField field; !failed(context) && wire_next(&message, &field);) {
    if (field.tag == FUNCTION_RESULT) load_result(function, loader, map_pair(field.bytes));
    if (field.tag == FUNCTION_CONTROL_RESULT) load_control_result(function, map_pair(field.bytes));
    if (field.tag == FUNCTION_ARGUMENT_ATTRS || field.tag == FUNCTION_RESOURCE_ID)
      load_argument_entry(function, &field);
  }
  mark_unedited(function);
  return !failed(context);
}

static void pin_gradient(Graph *graph, Str entry, uint32_t tag) {
  Body *function = graph_function(graph, wire_get_bytes(entry, tag));
  if (function) function->in_gradients = true;
}

// All signatures come first, since a node may call a later function by its name.
static bool load_library(Graph *graph, NodeLoader *loader) {
  WireField field;
  for (Str rest = graph->library; wire_next(&rest, &field);)
    if (field.tag == LIBRARY_FUNCTION && !load_signature(graph, &field)) return false;
  for (Str rest = graph->library; wire_next(&rest, &field);) {
    if (field.tag == LIBRARY_GRADIENT) pin_gradient(graph, field.bytes, GRADIENT_OF_FUNCTION);
    if (field.tag == LIBRARY_GRADIENT || field.tag == LIBRARY_REGISTERED_GRADIENT)
      pin_gradient(graph, field.bytes, GRADIENT_FUNCTION);
  }
  for (size_t i = 1; i < graph->bodies.count; i++)
    if (!load_function(graph->bodies.items[i], loader)) return false;
  return true;
}

static bool index_file_ops(Graph *graph) {
  Str list = wire_get_bytes(wire_get_bytes(graph->meta_graph, META_GRAPH_INFO), META_INFO_OP_LIST);
  for (Str message; wire_next_bytes(&list, OP_LIST_OP, &message);) {
    Str *stored = arena_alloc(&graph->arena, sizeof *stored);
    if (!stored ||
        !map_put(graph->context, &graph->file_ops, wire_get_bytes(message, OP_DEF_NAME), stored))
      return false;
    *stored = message;
  }
  return true;
}

static bool keep_retvals(Graph *graph) {
  const Op *retval = graph_find_op(graph, STR("_Retval"));
  if (!retval || retval->node_count == 0) return true;
  EACH_NODE (node, graph->main)
    if (node->op == retval && !(node->flags & NODE_DUPLICATE) &&
        !keep_for(graph, node_output(node, 0), KEEP_RETVAL))
      return false;
  return true;
}

// Finds the library, and the fields that a changed graph is written with after its nodes.
static size_t find_sections(Graph *graph) {
  size_t node_count = 0;
  Str rest = graph->graph_def;
  for (WireField field; wire_next(&rest, &field);) {
    node_count += field.tag == GRAPH_NODE;
    if (field.tag == GRAPH_LIBRARY) graph->library = field.bytes;
    if (field.tag != GRAPH_NODE && !graph->other_fields.data)
      graph->other_fields = (Str){field.whole.data, field.whole.size + rest.size};
  }
  return node_count;
}

bool graph_load(Graph *graph, Str graph_def, Str meta_graph) {
  NodeLoader loader = {0};
  graph->graph_def = graph_def;
  graph->meta_graph = meta_graph;
  size_t node_count = find_sections(graph);
  bool is_loaded = index_file_ops(graph) && load_library(graph, &loader) &&
                   load_nodes(graph->main, &loader, graph_def, GRAPH_NODE, node_count) &&
                   keep_retvals(graph) && meta_keep_references(graph);
  vec_free(graph->context, &loader.inputs);
  return is_loaded;
}
