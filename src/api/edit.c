#include "api/attr.h"
#include "graph/build.h"
#include "graph/device_name.h"
#include "graph/function.h"
#include "graph/replace.h"
#include "graph/transaction.h"

typedef struct {
  Graph *graph;
  Transaction transaction;
  Arena scratch;
} Edit;

static Edit edit_in(const Body *body) {
  Graph *graph = body->graph;
  Edit edit = {graph, graph_begin(graph), {.context = graph->context}};
  if (body->is_removed)
    fail(graph->context, STATUS_USAGE, "function %s has been removed", QUOTED(body->name));
  return edit;
}

// After an error the core's edits do nothing, so these checks only have to record it.
static Node *usable(const Edit *edit, const graft_node *handle) {
  Context *context = edit->graph->context;
  Node *node = node_of(handle);
  if (!require(context, node, "a node")) return NULL;
  if (node->body->graph != edit->graph)
    fail(context, STATUS_USAGE, "%s belongs to another graph", LABEL(node));
  else if (!node_is_live(node))
    fail(context, STATUS_USAGE, "%s has been removed", LABEL(node));
  return node;
}

static Value usable_value(const Edit *edit, graft_value value) {
  if (value.index < 0) fail(edit->graph->context, STATUS_USAGE, "an output's index is negative");
  return (Value){usable(edit, value.node), value.index};
}

static Edit edit_of(const graft_node *node) {
  Edit edit = edit_in(node_of(node)->body);
  usable(&edit, node);
  return edit;
}

static graft_status finish(Edit *edit) {
  graph_merge(edit->graph, edit->transaction);
  arena_free(&edit->scratch);
  return engine_return(engine_of(edit->graph->context));
}

graft_status graft_transact(graft_graph *graph,
                            graft_status (*edit)(void *data, graft_graph *graph), void *data) {
  if (!graph) return GRAFT_USAGE;
  graft_engine *engine = graft_graph_engine(graph);
  Transaction transaction = graph_begin(graph_of(graph));
  if (!failed(&engine->context)) {
    callback_begin(engine);
    if (callback_end(engine, edit(data, graph))) diagnostics_allow(&engine->context);
  }
  graph_end(graph_of(graph), transaction);
  return engine_return(engine);
}

graft_status graft_add_node(graft_node **node, graft_body *body, const char *op, const char *name,
                            const graft_value *inputs, size_t input_count, const graft_attr *attrs,
                            size_t attr_count) {
  *node = NULL;
  if (!body) return GRAFT_USAGE;
  Edit edit = edit_in(body_of(body));
  Value *values = ARENA_NEW(&edit.scratch, Value, input_count + 1);
  for (size_t i = 0; values && i < input_count; i++) values[i] = usable_value(&edit, inputs[i]);
  NodeSpec spec = {.op = str_or_empty(op),
                   .body = body_of(body),
                   .name = str_or_empty(name),
                   .inputs = values,
                   .input_count = input_count,
                   .attrs = attrs_import(&edit.scratch, edit.graph, attrs, attr_count),
                   .attr_count = attr_count};
  Node *added = node_add(edit.graph, spec);
  graft_status status = finish(&edit);
  if (status == GRAFT_OK) *node = (graft_node *)added;
  return status;
}

graft_status graft_add_constant(graft_value *value, graft_body *body, const char *name,
                                const graft_tensor *tensor) {
  *value = (graft_value){0};
  if (!body) return GRAFT_USAGE;
  Edit edit = edit_in(body_of(body));
  NodeSpec place = {.body = body_of(body), .name = str_or_empty(name)};
  Tensor checked;
  Value added = {0};
  if (tensor_import(&edit.scratch, &checked, tensor))
    added = constant_add(edit.graph, place, &checked);
  graft_status status = finish(&edit);
  if (status == GRAFT_OK) *value = public_value(added);
  return status;
}

graft_status graft_node_remove(graft_node *node) {
  if (!node) return GRAFT_USAGE;
  Edit edit = edit_of(node);
  node_remove(edit.graph, node_of(node));
  return finish(&edit);
}

graft_status graft_node_rename(graft_node *node, const char *name) {
  if (!node) return GRAFT_USAGE;
  Edit edit = edit_of(node);
  node_rename(edit.graph, node_of(node), str_or_empty(name));
  return finish(&edit);
}

graft_status graft_node_set_op(graft_node *node, const char *op) {
  if (!node) return GRAFT_USAGE;
  Edit edit = edit_of(node);
  node_set_op(edit.graph, node_of(node), str_or_empty(op));
  return finish(&edit);
}

graft_status graft_node_set_device(graft_node *node, const char *device) {
  if (!node) return GRAFT_USAGE;
  Edit edit = edit_of(node);
  check_device_name(edit.graph->context, str_or_empty(device));
  node_set_device(edit.graph, node_of(node), str_or_empty(device));
  return finish(&edit);
}

static graft_status set_attr(graft_node *node, const graft_attr *attr, bool borrows) {
  if (!node) return GRAFT_USAGE;
  Edit edit = edit_of(node);
  const NamedAttr *checked = attrs_import(&edit.scratch, borrows ? NULL : edit.graph, attr, 1);
  if (checked) node_set_attr(edit.graph, node_of(node), checked->name, checked->value);
  return finish(&edit);
}

graft_status graft_node_set_attr(graft_node *node, const graft_attr *attr) {
  return set_attr(node, attr, false);
}

graft_status graft_node_set_attr_borrowed(graft_node *node, const graft_attr *attr) {
  return set_attr(node, attr, true);
}

graft_status graft_node_remove_attr(graft_node *node, const char *name) {
  if (!node) return GRAFT_USAGE;
  Edit edit = edit_of(node);
  node_remove_attr(edit.graph, node_of(node), str_or_empty(name));
  return finish(&edit);
}

graft_status graft_node_set_input(graft_node *node, size_t index, graft_value value) {
  if (!node) return GRAFT_USAGE;
  Edit edit = edit_of(node);
  node_set_input(edit.graph, node_of(node), index, usable_value(&edit, value));
  return finish(&edit);
}

graft_status graft_node_add_control_input(graft_node *node, graft_node *producer) {
  if (!node) return GRAFT_USAGE;
  Edit edit = edit_of(node);
  node_add_control_input(edit.graph, node_of(node), usable(&edit, producer));
  return finish(&edit);
}

graft_status graft_node_remove_control_input(graft_node *node, graft_node *producer) {
  if (!node) return GRAFT_USAGE;
  Edit edit = edit_of(node);
  node_remove_control_input(edit.graph, node_of(node), usable(&edit, producer));
  return finish(&edit);
}

graft_status graft_replace_uses(graft_value old, graft_value replacement) {
  if (!old.node) return GRAFT_USAGE;
  Edit edit = edit_of(old.node);
  value_replace_uses(edit.graph, usable_value(&edit, old), usable_value(&edit, replacement));
  return finish(&edit);
}

graft_status graft_clone_function(graft_body **copy, graft_body *function, const char *name) {
  *copy = NULL;
  if (!function) return GRAFT_USAGE;
  const Body *source = body_of(function);
  Edit edit = edit_in(source);
  if (!body_is_function(source))
    fail(edit.graph->context, STATUS_USAGE, "the main graph is not a function");
  Body *cloned = function_clone(edit.graph, source, name ? str_from(name) : source->name);
  graft_status status = finish(&edit);
  if (status == GRAFT_OK) *copy = (graft_body *)cloned;
  return status;
}

graft_status graft_diagnose(graft_graph *graph, graft_node *node, graft_severity severity,
                            const char *text) {
  if (!graph) return GRAFT_USAGE;
  Buffer printable = {.context = graph_of(graph)->context};
  buffer_append_printable(&printable, str_or_empty(text));
  buffer_push(&printable, '\0');
  if (!failed(printable.context))
    (severity == GRAFT_WARNING ? graph_warn : graph_note)(graph_of(graph), node_of(node), "%s",
                                                          printable.data);
  buffer_free(&printable);
  return engine_return(graft_graph_engine(graph));
}
