#include "graph/build.h"

#include "graph/internal.h"

static bool rank_after(Node *node, const Value *inputs, size_t count) {
  if (node_is_pseudo(node)) return true;
  if (!node_edits(node)) return false;
  node->flags |= NODE_ADDED;
  for (size_t i = 0; i < count; i++)
    if (!node_is_pseudo(inputs[i].node) && node_rank(inputs[i].node) > node->edits->rank)
      node->edits->rank = node_rank(inputs[i].node);
  return true;
}

Node *create_node(Body *body, Str name, Op *op, uint32_t flags, const Value *inputs, size_t count) {
  Graph *graph = body->graph;
  if (!keep_going(graph->context)) return NULL;
  Node *node = node_allocate(body, name, op, flags | NODE_REMOVED);
  Edge *edges = node ? ARENA_NEW(&graph->arena, Edge, count) : NULL;
  if (!edges) return NULL;
  for (size_t i = 0; i < count; i++) {
    edges[i] = (Edge){.producer = inputs[i].node, .consumer = node, .port = inputs[i].port};
    *(inputs[i].port == PORT_CONTROL ? &node->control_count : &node->input_count) += 1;
  }
  node->inputs = edges;
  return rank_after(node, inputs, count) && raw_add_node(node) ? node : NULL;
}

bool copy_contents(Node *node, const Node *source) {
  Graph *graph = node->body->graph;
  NodeEdits *edits = node_edits(node);
  if (!edits) return false;
  edits->field = node_field(source).whole.data;
  node->first_dtype = DT_INVALID;
  if (edits_if_any(source)) {
    edits->device = source->edits->device;
    edits->tail = source->edits->tail;
    for (const AttrEdit *edit = source->edits->attrs; edit; edit = edit->next)
      if (!raw_set_attr(node, edit->attr)) return false;
  }
  node->flags |= source->flags & NODE_RETYPED;
  if (!graph->has_internal_attrs || (node->flags & NODE_RESULT)) return true;
  return node_remove_attr(graph, node, CLASS_ATTR);
}

static Body *choose_body(Graph *graph, const NodeSpec *spec) {
  if (spec->body) return spec->body;
  if (spec->beside) return spec->beside->body;
  return spec->input_count && spec->inputs[0].node ? spec->inputs[0].node->body : graph->main;
}

static bool check_new_name(Context *context, Str name) {
  bool is_usable = str_find(name, ':') == name.size && name.data[0] != '^' && utf8_is_valid(name);
  return is_usable || fail(context, STATUS_FAILED, "%s cannot name a node", QUOTED(name));
}

static Str choose_name(Body *body, const NodeSpec *spec, Str op) {
  Context *context = body->graph->context;
  if (spec->name.size)
    return check_new_name(context, spec->name) ? body_unique_name(body, spec->name) : (Str){0};
  while (op.size > 1 && op.data[0] == '_') op = str_drop(op, 1); // Such names are reserved.
  Str scope = spec->beside ? node_scope(spec->beside) : STR("");
  if (scope.size == 0) return body_unique_name(body, op);
  Buffer *name = &body->graph->wanted_name;
  name->size = 0;
  buffer_append(name, scope);
  buffer_append(name, op);
  return failed(context) ? (Str){0} : body_unique_name(body, buffer_str(name));
}

static Attr first_existing(const Node *node, Str name, Str other_name) {
  Attr attr = node_own_attr(node, name);
  return attr.is_list ? attr : node_own_attr(node, other_name);
}

// The readers that have no attribute for their types all give one string at a time.
static bool reads_strings(const Node *node) {
  return op_is_version_of(node->op->name, STR("TextLineDataset")) ||
         op_is_version_of(node->op->name, STR("TFRecordDataset")) ||
         op_is_version_of(node->op->name, STR("FixedLengthRecordDataset"));
}

bool dataset_structure(Arena *arena, Value dataset, Attr *types, Attr *shapes) {
  const Node *node = dataset.node;
  for (uint32_t steps = 0; node && node_is(node, "Identity") && steps < node->body->nodes.count;
       steps++)
    node = node_input(node, 0).node;
  if (!node || !str_contains(node->op->name, STR("Dataset"))) return false;
  if (reads_strings(node)) {
    *types = attr_list(arena, (Attr[]){attr_type(DT_STRING)}, 1);
    *shapes = attr_list(arena, (Attr[]){attr_shape(arena, SHAPE_SCALAR)}, 1);
    return !failed(arena->context);
  }
  *types = first_existing(node, STR("output_types"), STR("Toutput_types"));
  *shapes = node_own_attr(node, STR("output_shapes"));
  return types->is_list && shapes->is_list;
}

static bool lacks_declared(const Node *node, Str name) {
  const OpAttr *declared = op_def_attr(node->op->def, name);
  return declared && !declared->has_default && !attr_exists(node_own_attr(node, name));
}

static bool inherit_dataset_structure(Graph *graph, Node *node) {
  if (!node->op->def || !lacks_declared(node, STR("output_shapes"))) return true;
  Arena arena = {.context = graph->context};
  Attr types, shapes;
  if (dataset_structure(&arena, node_input(node, 0), &types, &shapes)) {
    store_attr(graph, node, STR("output_shapes"), shapes);
    if (lacks_declared(node, STR("output_types")))
      store_attr(graph, node, STR("output_types"), types);
  }
  arena_free(&arena);
  return !failed(graph->context);
}

static bool copy_model(Graph *graph, Node *node, const Node *model) {
  if (node_is_pseudo(model) || model->body->graph != graph)
    return node_fail(model, STATUS_FAILED, "it cannot be the model of a node here");
  node->flags |= NODE_RETYPED;
  return copy_contents(node, model) && (node->op == model->op || drop_foreign_attrs(node)) &&
         node_remove_attr(graph, node, OUTPUT_SHAPES_ATTR);
}

static bool furnish(Graph *graph, Node *node, const NodeSpec *spec) {
  if (spec->like && !copy_model(graph, node, spec->like)) return false;
  if (spec->beside && !spec->like && !node_set_device(graph, node, node_device(spec->beside)))
    return false;
  for (size_t i = 0; i < spec->attr_count; i++) {
    if (spec->attrs[i].name.size == 0 || !utf8_is_valid(spec->attrs[i].name))
      return node_fail(node, STATUS_FAILED, "%s cannot name an attribute",
                       QUOTED(spec->attrs[i].name));
    if (!store_first_attr(graph, node, spec->attrs[i].name, spec->attrs[i].value)) return false;
  }
  return infer_attrs(node, spec->attrs, spec->attr_count, store_first_attr) &&
         inherit_dataset_structure(graph, node);
}

Node *node_add(Graph *graph, NodeSpec spec) {
  Context *context = graph->context;
  if (failed(context)) return NULL;
  Body *body = choose_body(graph, &spec);
  Str op = spec.op.size || !spec.like ? spec.op : spec.like->op->name;
  if (op.size == 0 || !utf8_is_valid(op))
    fail(context, STATUS_FAILED, "%s cannot name an op", QUOTED(op));
  check_live_body(graph, body);
  for (size_t i = 0; i < spec.input_count; i++) check_data_value(body, spec.inputs[i]);
  if (failed(context)) return NULL;

  Str name = choose_name(body, &spec, op);
  Node *node = create_node(body, name, graph_op(graph, op), 0, spec.inputs, spec.input_count);
  if (!node || !furnish(graph, node, &spec)) return NULL;
  unsigned excused = spec.like ? node_verify(spec.like, NULL, NULL) : 0;
  return check_sound(node, excused & (FAULT_UNKNOWN_ATTR | FAULT_MISSING_ATTR | FAULT_ATTR_VALUE))
             ? node
             : NULL;
}

static Value add_constant(Graph *graph, NodeSpec place, const Tensor *tensor, bool copy) {
  if (failed(graph->context)) return (Value){0};
  Arena arena = {.context = graph->context};
  Attr value = attr_tensor(&arena, tensor);
  if (value.content.data && (copy || value.content.data != tensor->data))
    value.content = arena_copy(&graph->arena, value.content);
  NodeSpec spec = {.op = STR("Const"),
                   .body = place.body,
                   .beside = place.beside,
                   .name = place.name,
                   ATTRS({STR("dtype"), attr_type(tensor->dtype)}, {STR("value"), value})};
  Node *node = node_add(graph, spec);
  arena_free(&arena);
  return node_output(node, 0);
}

Value constant_add(Graph *graph, NodeSpec place, const Tensor *tensor) {
  return add_constant(graph, place, tensor, true);
}

Value constant_add_borrowed(Graph *graph, NodeSpec place, const Tensor *tensor) {
  return add_constant(graph, place, tensor, false);
}

Value constant_add_int(Graph *graph, const Node *beside, DType dtype, int64_t value) {
  int64_t element[2] = {0};
  element_set_int(element, dtype, 0, value);
  Tensor scalar = {.dtype = dtype, .count = 1, .stored = 1, .data = element};
  return constant_add(graph, (NodeSpec){.beside = beside}, &scalar);
}

Value constant_add_ints(Graph *graph, const Node *beside, const int64_t *items, int64_t count) {
  Tensor vector = {DT_INT64, {1, &count}, .count = count, .stored = count, .data = items};
  return constant_add(graph, (NodeSpec){.beside = beside}, &vector);
}

Node *identity_add(Graph *graph, Value value, Str name) {
  return node_add(
      graph, (NodeSpec){.op = STR("Identity"), .beside = value.node, .name = name, INPUTS(value)});
}

Node *node_clone(Graph *graph, Body *body, const Node *source, Str name, const Value *inputs,
                 size_t input_count) {
  if (failed(graph->context) || !check_live_body(graph, body)) return NULL;
  if (node_is_pseudo(source) || source->body->graph != graph) {
    node_fail(source, STATUS_FAILED, "it cannot be copied here");
    return NULL;
  }
  Str unique = body_unique_name(body, name.size ? name : source->name);
  Node *node = create_node(body, unique, source->op, 0, NULL, 0);
  if (!node || !copy_contents(node, source) || !node_reserve_edges(node, input_count)) return NULL;
  for (size_t i = 0; i < input_count; i++) {
    Value input = inputs[i].node ? inputs[i] : node_output(body_missing_node(body, STR("")), 0);
    if (!check_data_value(body, input) || !raw_push_edge(node, input)) return NULL;
    if (!inputs[i].node && !suspect_new(node, ~(unsigned)FAULT_MISSING_INPUT)) return NULL;
  }
  return node;
}
