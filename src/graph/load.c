// Indexes a checked GraphDef: each node's name, op and inputs. Attributes stay where they lie.
#include "format/fields.h"
#include "graph/internal.h"
#include "graph/keep.h"

enum {
  MANY_INPUTS = 8,
  PREFETCHED_INPUTS = 32,
  OP_DEF_ATTR = BYTES_TAG(4),
  ARG_DEF_IS_REF = VARINT_TAG(16),
};

// Most graphs alternate between a few ops, and most inputs lie near their consumers. These find
// both without a visit to a large table, which would miss the processor's cache.
typedef struct {
  Op *ops[64];
  Node *nodes[512];
} Recent;

// Names mostly differ near their ends.
static size_t quick_hash(Str name) {
  uint64_t last = 0;
  if (name.size >= sizeof last)
    memcpy(&last, name.data + name.size - sizeof last, sizeof last);
  else
    for (size_t i = 0; i < name.size; i++) last = last << 8 | (uint8_t)name.data[i];
  return (size_t)((last + name.size) * 0x9E3779B97F4A7C15U >> 52);
}

static Node **recent_node(Recent *recent, Str name) {
  return &recent->nodes[quick_hash(name) % COUNT_OF(recent->nodes)];
}

static Op *find_op(Graph *graph, Recent *recent, Str name) {
  Op **slot = &recent->ops[quick_hash(name) % COUNT_OF(recent->ops)];
  if (!*slot || !str_equal((*slot)->name, name)) *slot = graph_op(graph, name);
  return *slot;
}

typedef struct {
  Str name, op;
  uint32_t input_count, control_count;
  bool is_misordered, has_device, has_internal_attrs;
  const char *first_other; // The first field that is no name, op or input.
} NodeOutline;

static bool may_be_internal(Str entry) {
  bool has_short_key_first = entry.size > 2 && entry.data[0] == MAP_KEY && entry.data[1] > 0;
  return !has_short_key_first || entry.data[2] == '_';
}

static NodeOutline outline_node(Str message) {
  NodeOutline outline = {.name = STR(""), .op = STR("")};
  for (WireField field; wire_next(&message, &field);) {
    if (field.tag == NODE_DEF_NAME) {
      outline.name = field.bytes;
    } else if (field.tag == NODE_DEF_OP) {
      outline.op = field.bytes;
    } else if (field.tag != NODE_DEF_INPUT) {
      if (!outline.first_other) outline.first_other = field.whole.data;
      outline.has_device |= field.tag == NODE_DEF_DEVICE;
      outline.has_internal_attrs |= field.tag == NODE_DEF_ATTR && may_be_internal(field.bytes);
    } else if (field.bytes.size && field.bytes.data[0] == '^') {
      outline.control_count++;
    } else {
      outline.input_count++;
      outline.is_misordered |= outline.control_count > 0;
    }
  }
  return outline;
}

static bool index_attrs(Node *node) {
  for (Str fields = node_fields(node), entry; wire_next_bytes(&fields, NODE_DEF_ATTR, &entry);)
    if (may_be_internal(entry) && !index_attr(node, attr_decode_entry(entry))) return false;
  return true;
}

static bool load_node(Body *body, Recent *recent, const WireField *field) {
  Graph *graph = body->graph;
  NodeOutline outline = outline_node(field->bytes);
  Node *node = node_allocate(body, outline.name, find_op(graph, recent, outline.op),
                             outline.is_misordered ? NODE_MISORDERED : 0);
  if (!node || !vec_push(graph->context, &body->nodes, node)) return false;
  node->op->node_count++;
  graph->has_loaded_devices |= outline.has_device;
  node->field = field->whole.data;
  node->input_count = outline.input_count;
  node->control_count = outline.control_count;
  node->inputs = arena_alloc(&graph->arena, node_edge_count(node) * sizeof(Edge));
  if (!node->inputs) return false;
  if (node_edge_count(node) > MANY_INPUTS) {
    const char *end = field->bytes.data + field->bytes.size;
    const char *start = outline.first_other ? outline.first_other : end;
    if (!node_edits(node)) return false;
    node->edits->tail = (Str){start, (size_t)(end - start)};
  }
  return !outline.has_internal_attrs || index_attrs(node);
}

static Value resolve(Body *body, Recent *recent, Str text) {
  bool in_function = body_is_function(body);
  Spelling spelling = spelling_parse(text, in_function);
  Node **slot = recent_node(recent, spelling.node);
  if (!*slot || (*slot)->body != body || !str_equal((*slot)->name, spelling.node))
    *slot = body_missing_node(body, spelling.node);
  Node *producer = *slot;
  if (producer && in_function && spelling.port != PORT_CONTROL)
    spelling.port = spelling_port(producer, spelling.output);
  return node_output(producer, spelling.port);
}

// The inputs of a wide node cannot all be near it, so their slots in the name table are fetched
// ahead.
static void prefetch_inputs(const Body *body, Str fields) {
  Str text;
  for (int i = 0; i < PREFETCHED_INPUTS && wire_next_bytes(&fields, NODE_DEF_INPUT, &text); i++)
    names_prefetch(&body->names, spelling_parse(text, body_is_function(body)).node);
}

static bool link_node(Node *node, Recent *recent) {
  Edge *next_data = node->inputs, *next_control = node->inputs + node->input_count;
  Str fields = node_field(node).bytes;
  WireField field;
  for (uint32_t left = node_edge_count(node); left && wire_next(&fields, &field);) {
    if (field.tag != NODE_DEF_INPUT) continue;
    if (left % PREFETCHED_INPUTS == 0) prefetch_inputs(node->body, fields);
    Value value = resolve(node->body, recent, field.bytes);
    if (!value.node) return false;
    Edge *edge = value.port == PORT_CONTROL ? next_control++ : next_data++;
    *edge = (Edge){.producer = value.node, .consumer = node, .port = value.port};
    edge_link(edge);
    left--;
  }
  return true;
}

static bool link_nodes(const NodeList *nodes, Recent *recent) {
  enum { LOOKAHEAD = 4 }; // For files that list consumers first.
  for (size_t i = 0; i < nodes->count + LOOKAHEAD; i++) {
    if (i < nodes->count && !(nodes->items[i]->flags & NODE_DUPLICATE))
      *recent_node(recent, nodes->items[i]->name) = nodes->items[i];
    if (i >= LOOKAHEAD && !link_node(nodes->items[i - LOOKAHEAD], recent)) return false;
  }
  return true;
}

static bool load_nodes(Body *body, Recent *recent, Str message, uint32_t tag) {
  Context *context = body->graph->context;
  for (WireField field; wire_next(&message, &field);)
    if (field.tag == tag && (!keep_going(context) || !load_node(body, recent, &field)))
      return false;
  return names_insert_all(context, &body->names, body->nodes.items, body->nodes.count) &&
         link_nodes(&body->nodes, recent) && mark_loaded_cycles(body);
}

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

static bool load_result(Body *function, Recent *recent, MapPair pair) {
  Node *result = names_find(function->graph, &function->result_names, pair.key);
  Value value = resolve(function, recent, pair.value.data ? pair.value : STR(""));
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

static bool load_function(Body *function, Recent *recent) {
  Context *context = function->graph->context;
  Str message = function_message(function);
  if (!load_nodes(function, recent, message, FUNCTION_NODE) ||
      !load_attrs(function->header, message, FUNCTION_ATTR))
    return false;
  for (WireField field; !failed(context) && wire_next(&message, &field);) {
    if (field.tag == FUNCTION_RESULT) load_result(function, recent, map_pair(field.bytes));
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
static bool load_library(Graph *graph, Recent *recent) {
  WireField field;
  for (Str rest = graph->library; wire_next(&rest, &field);)
    if (field.tag == LIBRARY_FUNCTION && !load_signature(graph, &field)) return false;
  for (Str rest = graph->library; wire_next(&rest, &field);) {
    if (field.tag == LIBRARY_GRADIENT) pin_gradient(graph, field.bytes, GRADIENT_OF_FUNCTION);
    if (field.tag == LIBRARY_GRADIENT || field.tag == LIBRARY_REGISTERED_GRADIENT)
      pin_gradient(graph, field.bytes, GRADIENT_FUNCTION);
  }
  for (size_t i = 1; i < graph->bodies.count; i++)
    if (!load_function(graph->bodies.items[i], recent)) return false;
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
static size_t survey(Graph *graph) {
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
  Recent recent = {0};
  graph->graph_def = graph_def;
  graph->meta_graph = meta_graph;
  size_t node_count = survey(graph);
  return vec_reserve(graph->context, &graph->main->nodes, node_count) && index_file_ops(graph) &&
         load_library(graph, &recent) && load_nodes(graph->main, &recent, graph_def, GRAPH_NODE) &&
         keep_retvals(graph) && meta_keep_references(graph);
}
