#include "model/handles.h"

#include "graph/build.h"
#include "graph/keep.h"
#include "graph/replace.h"
#include "model/declared_shapes.h"
#include "model/value_flow.h"

// The ops that read through a handle or a reference, each with the op that does the same to a
// value.
static const struct {
  const char *op, *replacement;
} readers[] = {
    {"ReadVariableOp", "Identity"},   {"ResourceGather", "GatherV2"},
    {"ResourceGatherNd", "GatherNd"}, {"VariableShape", "Shape"},
    {"VarIsInitializedOp", "Const"},  {"IsVariableInitialized", "Const"},
    {"DisableCopyOnRead", "NoOp"},
};

static const char *reader_replacement(const Node *node) {
  for (size_t i = 0; i < COUNT_OF(readers); i++)
    if (node_is(node, readers[i].op)) return readers[i].replacement;
  return NULL;
}

bool node_can_read_a_value_instead(const Node *node) {
  return reader_replacement(node) != NULL;
}

static DType held_type(const Node *variable) {
  return variable ? node_type(variable, "dtype") : DT_INVALID;
}

static void retype_list(ValueFlow *flow, Node *node, Str name, const Node *const *variables,
                        size_t variable_count) {
  Attr list = node_attr(node, name);
  size_t count = attr_count(list);
  Attr *types = ARENA_NEW(&flow->arena, Attr, count + 1);
  AttrItems items = attr_items(list);
  for (size_t i = 0; types && attr_next(&items, &types[i]); i++)
    if (i < variable_count && variables[i]) types[i] = attr_type(held_type(variables[i]));
  if (types && count) node_set_attr(flow->graph, node, name, attr_list(&flow->arena, types, count));
}

// A handle is a scalar, and what was declared about it does not hold for its value.
static void forget_handle_shapes(ValueFlow *flow, Node *node, const Passage *passage) {
  bool *is_stale = ARENA_NEW(&flow->arena, bool, passage->output_count + 1);
  for (size_t i = 0; is_stale && i < passage->output_count; i++) is_stale[i] = passage->outputs[i];
  if (is_stale) forget_output_shapes(flow->graph, node, is_stale, passage->output_count);
}

static void forget_handle_argument_shapes(ValueFlow *flow, Body *function) {
  bool *is_stale = ARENA_NEW(&flow->arena, bool, function->arguments.count + 1);
  for (size_t i = 0; is_stale && i < function->arguments.count; i++)
    is_stale[i] = flow_at_output(flow, function->arguments.items[i], 0);
  if (is_stale) declare_argument_shapes(flow->graph, function, is_stale, SHAPE_UNKNOWN);
}

static void retype_passage(ValueFlow *flow, Node *node, const Passage *passage) {
  const OpDef *def = node->op->def;
  if (node_is_pseudo(node)) {
    const Node *variable = node->flags & NODE_ARGUMENT ? passage->outputs[0] : passage->inputs[0];
    node_set_attr(flow->graph, node, STR("T"), attr_type(held_type(variable)));
  } else if (def && node->input_count) {
    size_t first = node_first_argument(node) > 0;
    retype_list(flow, node, def->inputs[first].type_list_attr, passage->inputs + first,
                node->input_count - first);
    retype_list(flow, node, def->outputs[0].type_list_attr, passage->outputs,
                passage->output_count);
  }
  if (node_is_pseudo(node)) return;
  node_remove_attr(flow->graph, node, STR("_read_only_resource_inputs"));
  forget_handle_shapes(flow, node, passage);
}

static void make_gather(Graph *graph, Node *node) {
  int64_t axis = node_int(node, "batch_dims", 0);
  if (axis < 0) node_fail(node, STATUS_DECLINED, "it cannot be frozen, as batch_dims is negative");
  Value constant = constant_add_int(graph, node, DT_INT32, axis);
  if (constant.node && graph_has_trait(graph, TRAIT_ENTER))
    node_wait_for_value(graph, constant.node, node_input(node, 0));
  node_set_inputs(graph, node, (Value[]){node_input(node, 0), node_input(node, 1), constant}, 3);
  node_set_attr(graph, node, STR("Taxis"), attr_type(DT_INT32));
}

static void make_true(Graph *graph, Node *node) {
  Value truth = constant_add_int(graph, node, DT_BOOL, true);
  if (truth.node) node_replace_values(graph, node, &truth, 1, truth.node->id);
}

// In a TensorFlow 1 branch or loop, a node without inputs must wait for something inside.
static void drop_operands(Graph *graph, Node *node, size_t kept_count) {
  Value handle = node_input(node, 0);
  if (kept_count == 0 && handle.node->input_count) node_wait_for_value(graph, node, handle);
  node_set_inputs(graph, node, &handle, kept_count);
}

// The type is set last, as a new op takes it from an input that may still be a handle.
static void change_op(ValueFlow *flow, Node *node, Str op) {
  Graph *graph = flow->graph;
  const Passage *passage = flow->passages[node->id];
  node_set_op(graph, node, op);
  if (str_is(op, "NoOp")) return;
  node_set_attr(graph, node, str_starts_with(op, STR("Gather")) ? STR("Tparams") : STR("T"),
                attr_type(held_type(passage->inputs[0])));
  if (passage->outputs[0]) forget_handle_shapes(flow, node, passage);
}

static void rewrite_reader(ValueFlow *flow, Node *node, Str op) {
  if (str_is(op, "Const")) {
    make_true(flow->graph, node);
    return;
  }
  if (str_is(op, "GatherV2")) make_gather(flow->graph, node);
  if (str_is(op, "NoOp")) drop_operands(flow->graph, node, 0);
  change_op(flow, node, op);
}

static void drop_write(ValueFlow *flow, Node *node) {
  bool has_output = node_output_count(node) > 0;
  drop_operands(flow->graph, node, has_output);
  change_op(flow, node, has_output ? STR("Identity") : STR("NoOp"));
}

static void rewrite_node(ValueFlow *flow, Node *node) {
  const Passage *passage = flow->passages[node->id];
  Str op = node->op->name;
  if (reader_replacement(node))
    rewrite_reader(flow, node, str_from(reader_replacement(node)));
  else if (node_has_trait(node, TRAIT_WRITES_VARIABLE))
    drop_write(flow, node);
  else if (node_has_trait(node, TRAIT_FORWARDS | TRAITS_FLOW_START) && !node_is(node, "IdentityN"))
    change_op(flow, node, str_starts_with(op, STR("Ref")) ? str_drop(op, 3) : op);
  else if (!(node->flags & NODE_ANCHOR) && !node_is_variable(node))
    retype_passage(flow, node, passage);
}

// A function waits for its reads so that later writes cannot overtake them. None is left.
static void drop_plain_read(Graph *graph, Node *read) {
  Value value = node_input(read, 0);
  if (read->control_count || !body_is_function(read->body) || value_dtype(value) == DT_RESOURCE)
    return;
  if (value_move_uses(graph, node_output(read, 0), value)) node_remove(graph, read);
}

static void rewrite(ValueFlow *flow) {
  Graph *graph = flow->graph;
  NodeList reads = {0};
  for (size_t i = 0; i < flow->reached.count && keep_going(graph->context); i++) {
    Node *node = flow->reached.items[i];
    if (node_is(node, "ReadVariableOp")) (void)vec_push(graph->context, &reads, node);
    rewrite_node(flow, node);
  }
  while (reads.count && keep_going(graph->context)) drop_plain_read(graph, vec_pop(&reads));
  vec_free(graph->context, &reads);
}

bool pass_values_for_handles(Graph *graph, const NodeList *variables) {
  ValueFlow flow;
  if (value_flow_trace(&flow, graph, variables)) rewrite(&flow);
  EACH_BODY (body, graph)
    if (body_is_function(body) && keep_going(graph->context))
      forget_handle_argument_shapes(&flow, body);
  value_flow_free(&flow);
  return !failed(graph->context);
}
