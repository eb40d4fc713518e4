// Changing what a node is: its attributes, its op and its device.
#include "graph/document.h"
#include "graph/edit.h"
#include "graph/internal.h"

static bool lies_in_input(const Graph *graph, Str bytes) {
  if (!graph->document) return false;
  Str input = graph->document->container.message;
  uintptr_t offset = (uintptr_t)bytes.data - (uintptr_t)input.data;
  return offset < input.size && bytes.size <= input.size - offset;
}

static Str lasting(Graph *graph, Str bytes) {
  return lies_in_input(graph, bytes) ? bytes : arena_copy(&graph->arena, bytes);
}

static Str lasting_name(Node *node, Str name) {
  const OpAttr *declared = node->op->def ? op_def_attr(node->op->def, name) : NULL;
  return declared ? declared->name : lasting(node->body->graph, name);
}

bool index_attr(Node *node, NamedAttr attr) {
  Graph *graph = node->body->graph;
  if (!attr_name_is_internal(attr.name)) return true;
  *(str_equal(attr.name, OUTPUT_SHAPES_ATTR) ? &graph->has_output_shapes
                                             : &graph->has_internal_attrs) = true;
  return !str_equal(attr.name, CLASS_ATTR) || colocation_index(node, attr.value);
}

static NamedAttr lasting_attr(Node *node, Str name, Attr value) {
  if (attr_holds_bytes(value)) value.bytes = lasting(node->body->graph, value.bytes);
  return (NamedAttr){lasting_name(node, name), value};
}

bool store_attr(Graph *graph, Node *node, Str name, Attr value) {
  NamedAttr attr = lasting_attr(node, name, value);
  return !failed(graph->context) && raw_set_attr(node, attr) && index_attr(node, attr);
}

bool store_first_attr(Graph *graph, Node *node, Str name, Attr value) {
  NamedAttr attr = lasting_attr(node, name, value);
  if (failed(graph->context) || !node_edits(node)) return false;
  AttrEdit **link = attr_edit_link(node->edits, name);
  bool has_edit = *link && str_equal((*link)->attr.name, name);
  AttrEdit *edit = has_edit ? *link : arena_alloc(&graph->arena, sizeof *edit);
  if (!edit) return false;
  *edit = (AttrEdit){attr, has_edit ? edit->next : *link};
  *link = edit;
  node->first_dtype = DT_INVALID;
  return index_attr(node, attr);
}

// Call before an edit that may change the number, types or names of the node's outputs.
static bool suspect_consumers(Node *node) {
  bool names_outputs = body_is_function(node->body);
  EACH_USE (use, node) {
    if (use->port == PORT_CONTROL) continue;
    if (!suspect(use->consumer) || (names_outputs && !raw_touch(use->consumer))) return false;
  }
  return true;
}

static bool defines_outputs(const OpDef *def, Str name) {
  for (uint32_t i = 0; def && i < def->output_count; i++) {
    const OpArg *arg = &def->outputs[i];
    if (str_equal(arg->type_attr, name) || str_equal(arg->number_attr, name) ||
        str_equal(arg->type_list_attr, name))
      return true;
  }
  return false;
}

// Weights of the same shape: no op reads a shape from a matrix of floats.
static bool swaps_weights(Context *context, Attr old, Attr value) {
  if (!attr_is(old, ATTR_TENSOR) || !attr_is(value, ATTR_TENSOR)) return false;
  Arena arena = {.context = context};
  Tensor before, after;
  bool is_swap = attr_to_tensor(&arena, &before, old) && attr_to_tensor(&arena, &after, value) &&
                 dtype_class(after.dtype) == DTYPE_FLOATING && after.shape.rank > 1 &&
                 shape_equal(before.shape, after.shape);
  forgive_bad_data(context);
  arena_free(&arena);
  return is_swap;
}

static bool prepare_for_new_meaning(Node *node, Str name, Attr old, Attr value) {
  Graph *graph = node->body->graph;
  if (defines_outputs(node->op->def, name) || (node->flags & NODE_RESULT))
    if (!suspect_consumers(node) || !raw_set_flags(node, NODE_RETYPED, true)) return false;
  return swaps_weights(graph->context, old, value) || note_reshaped(node);
}

bool node_set_attr(Graph *graph, Node *node, Str name, Attr value) {
  Context *context = graph->context;
  if (!check_editable(graph, node)) return false;
  if (name.size == 0 || !utf8_is_valid(name))
    return node_fail(node, STATUS_FAILED, "%s cannot name an attribute", QUOTED(name));
  if ((node->flags & NODE_RESULT) && (!str_equal(name, TYPE_ATTR) || node->control_count))
    return node_fail(node, STATUS_FAILED, "a result has no attribute but its type, T");
  Attr own = node_own_attr(node, name);
  if (attr_equal(context, own, value)) return !failed(context);
  if (str_equal(name, OUTPUT_SHAPES_ATTR) && !doubt_shapes(node)) return false;
  if (attr_name_is_internal(name) || (node->flags & NODE_HEADER))
    return store_attr(graph, node, name, value);

  Attr before = attr_exists(own) ? own : node_default_attr(node, name);
  Attr after = attr_exists(value) ? value : node_default_attr(node, name);
  bool only_spells_out_default =
      attr_exists(own) != attr_exists(value) && attr_equal(context, before, after);
  if (!only_spells_out_default &&
      (!suspect(node) || !prepare_for_new_meaning(node, name, before, after)))
    return false;
  return store_attr(graph, node, name, value);
}

bool node_remove_attr(Graph *graph, Node *node, Str name) {
  return node_set_attr(graph, node, name, (Attr){0});
}

bool node_set_device(Graph *graph, Node *node, Str device) {
  if (!check_real(graph, node, "have a device")) return false;
  if (str_equal(node_device(node), device)) return true;
  if (!utf8_is_valid(device))
    return node_fail(node, STATUS_FAILED, "the device %s is not UTF-8", QUOTED(device));
  Str stored = lasting(graph, device);
  NodeEdits *edits = node_edits(node);
  if (!stored.data || !edits || !raw_save(graph, node, &edits->device, sizeof stored)) return false;
  edits->device = stored;
  return true;
}

bool drop_foreign_attrs(Node *node) {
  Graph *graph = node->body->graph;
  NamedAttr attr;
  for (AttrCursor cursor = attr_cursor(node); node->op->def && attr_cursor_next(&cursor, &attr);)
    if (!attr_name_is_internal(attr.name) && !op_def_attr(node->op->def, attr.name) &&
        !store_attr(graph, node, attr.name, (Attr){0}))
      return false;
  return true;
}

// An unknown op is taken to name its outputs as the op that it replaces did.
static bool fix_output_names(Node *node) {
  Graph *graph = node->body->graph;
  Buffer text = {.context = graph->context};
  for (Edge *use = node->uses, *next; use && !failed(graph->context); use = next) {
    next = use->next_use;
    if (use->port == PORT_CONTROL || use->port >= PORT_SPELLED) continue;
    text.size = 0;
    value_spell(&text, edge_value(use));
    Str output = spelling_parse(buffer_str(&text), true).output;
    raw_set_edge(use, node_output(node, spelled_port(graph, output)));
  }
  buffer_free(&text);
  return !failed(graph->context);
}

static bool number_outputs(Node *node) {
  Graph *graph = node->body->graph;
  bool has_one_output = node_output_count(node) == 1;
  for (Edge *use = node->uses, *next; use; use = next) {
    next = use->next_use;
    if (use->port < PORT_SPELLED) continue;
    int32_t port = has_one_output ? 0 : spelling_port(node, spelled_port_text(graph, use->port));
    if (port != use->port && !raw_set_edge(use, node_output(node, port))) return false;
  }
  return true;
}

// TensorFlow refuses a node whose recorded shapes are too many or too few.
static bool drop_miscounted_shapes(Node *node) {
  Attr shapes = node_own_attr(node, OUTPUT_SHAPES_ATTR);
  return !shapes.is_list || (int64_t)attr_count(shapes) == node_output_count(node) ||
         store_attr(node->body->graph, node, OUTPUT_SHAPES_ATTR, (Attr){0});
}

bool node_set_op(Graph *graph, Node *node, Str name) {
  if (!check_real(graph, node, "change its op")) return false;
  if (name.size == 0 || !utf8_is_valid(name))
    return node_fail(node, STATUS_FAILED, "%s cannot name an op", QUOTED(name));
  Op *op = graph_op(graph, name);
  if (!op || op == node->op) return op != NULL;
  bool in_function = body_is_function(node->body),
       is_known = op->def || graph_function(graph, name);
  return suspect(node) && suspect_consumers(node) && note_reshaped(node) &&
         (!in_function || is_known || fix_output_names(node)) && raw_set_op(node, op) &&
         raw_set_flags(node, NODE_RETYPED, true) && drop_foreign_attrs(node) &&
         infer_attrs(node, NULL, 0, store_attr) && drop_miscounted_shapes(node) &&
         (!in_function || number_outputs(node));
}
