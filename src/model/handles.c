#include "model/handles.h"

#include "graph/build.h"
#include "graph/call_graph.h"
#include "graph/keep.h"
#include "graph/replace.h"
#include "model/declared_shapes.h"

// What an op does with a handle or a reference as its first input, and the op that does the same
// with a value.
typedef struct {
  const char *op, *heir;
  uint32_t forwarded; // How many of its outputs are the handle again.
  bool assigns;
} Reader;

static const Reader readers[] = {
    {"ReadVariableOp", .heir = "Identity"},
    {"ResourceGather", .heir = "GatherV2"},
    {"ResourceGatherNd", .heir = "GatherNd"},
    {"VariableShape", .heir = "Shape"},
    {"VarIsInitializedOp", .heir = "Const"},
    {"IsVariableInitialized", .heir = "Const"},
    {"DisableCopyOnRead", .heir = "NoOp"},

    {"Identity", "Identity", .forwarded = 1},
    {"RefIdentity", "Identity", .forwarded = 1},
    {"Enter", "Enter", .forwarded = 1},
    {"RefEnter", "Enter", .forwarded = 1},
    {"Switch", "Switch", .forwarded = 2},
    {"RefSwitch", "Switch", .forwarded = 2},

    {"AssignVariableOp", "NoOp", .assigns = true},
    {"AssignAddVariableOp", "NoOp", .assigns = true},
    {"AssignSubVariableOp", "NoOp", .assigns = true},
    {"Assign", "Identity", .forwarded = 1, .assigns = true},
    {"AssignAdd", "Identity", .forwarded = 1, .assigns = true},
    {"AssignSub", "Identity", .forwarded = 1, .assigns = true},
};

static const Reader *reader_of(const Node *node) {
  for (size_t i = 0; i < COUNT_OF(readers); i++)
    if (node_is(node, readers[i].op)) return &readers[i];
  return NULL;
}

// The variables whose handles pass through one node.
typedef struct {
  const Node **inputs, **outputs;
  size_t output_count;
  bool is_pending;
} Passage;

typedef struct {
  Graph *graph;
  const Str *globs;
  size_t glob_count;
  Arena arena;
  CallGraph calls;
  Passage **passages;  // By node id.
  uint32_t *positions; // By the id of a result.
  NodeList reached, pending;
} Flow;

static Passage *passage_of(Flow *flow, Node *node) {
  if (flow->passages[node->id]) return flow->passages[node->id];
  int64_t count = node_output_count(node);
  Passage *passage = ARENA_NEW(&flow->arena, Passage, 1);
  if (!passage) return NULL;
  // A call's own count is checked against its function's, and a wrong one could be huge.
  passage->output_count = count < 0 || count > flow->graph->node_count ? 0 : (size_t)count;
  passage->inputs = ARENA_NEW(&flow->arena, const Node *, node->input_count + 1);
  passage->outputs = ARENA_NEW(&flow->arena, const Node *, passage->output_count + 1);
  if (failed(flow->graph->context) || !vec_push(flow->graph->context, &flow->reached, node))
    return NULL;
  return flow->passages[node->id] = passage;
}

static void reach_output(Flow *flow, Node *node, size_t port, const Node *variable) {
  Passage *passage = passage_of(flow, node);
  if (!passage || port >= passage->output_count || passage->outputs[port]) return;
  passage->outputs[port] = variable;
  if (!passage->is_pending)
    passage->is_pending = vec_push(flow->graph->context, &flow->pending, node);
}

static void refuse(const Node *user, const Node *variable) {
  const Reader *reader = reader_of(user);
  fail(node_context(user), STATUS_DECLINED, "the variable %s cannot be frozen: %s %s",
       QUOTED(variable->name), LABEL(user),
       reader && reader->assigns
           ? "writes to it. If no output depends on that, name the variable in -D discard_writes="
           : "may write to it");
}

static bool discards_writes(const Flow *flow, const Node *variable) {
  for (size_t i = 0; i < flow->glob_count; i++)
    if (str_matches_glob(variable->name, flow->globs[i])) return true;
  return false;
}

static void enter_functions(Flow *flow, Node *call, size_t position, const Node *variable) {
  BodyList callees = {0};
  node_callees(call, &callees);
  if (callees.count == 0) refuse(call, variable);
  for (size_t i = 0; i < callees.count; i++) {
    const Body *callee = callees.items[i];
    if (position >= callee->arguments.count || callee->is_generic)
      refuse(call, variable);
    else
      reach_output(flow, callee->arguments.items[position], 0, variable);
  }
  vec_free(flow->graph->context, &callees);
  if (node_is_loop(call)) reach_output(flow, call, position, variable);
}

static void leave_function(Flow *flow, const Node *result, const Node *variable) {
  EACH_CALLER (site, &flow->calls, result->body) {
    if (node_first_argument(site->node) < 0) refuse(site->node, variable);
    reach_output(flow, site->node, flow->positions[result->id], variable);
  }
}

static void follow(Flow *flow, const Edge *use, const Node *variable) {
  Node *user = use->consumer;
  size_t index = edge_index(use);
  // Any op may take a reference where it expects a value.
  bool is_reference = dtype_is_ref(value_dtype(edge_value(use)));
  if (is_reference && (user->op->def || node_call_target(user) || node_is_pseudo(user)) &&
      !dtype_is_ref(node_expected_dtype(user, index)))
    return;
  Passage *passage = passage_of(flow, user);
  if (!passage || passage->inputs[index] || (user->flags & NODE_ANCHOR)) return;
  passage->inputs[index] = variable;

  const Reader *reader = index == 0 ? reader_of(user) : NULL;
  int first_argument = node_first_argument(user);
  if (user->flags & NODE_RESULT)
    leave_function(flow, user, variable);
  else if (first_argument >= 0 && index >= (size_t)first_argument)
    enter_functions(flow, user, index - (size_t)first_argument, variable);
  else if (node_is(user, "IdentityN"))
    reach_output(flow, user, index, variable);
  else if (!reader || (reader->assigns && !discards_writes(flow, variable)))
    refuse(user, variable);
  for (uint32_t port = 0; reader && port < reader->forwarded; port++)
    reach_output(flow, user, port, variable);
}

// In order of discovery, so that a wide call is looked at once for all of its handles.
static void spread(Flow *flow) {
  for (size_t i = 0; i < flow->pending.count && keep_going(flow->graph->context); i++) {
    const Node *node = flow->pending.items[i];
    Passage *passage = flow->passages[node->id];
    passage->is_pending = false;
    EACH_USE (use, node)
      if (use->port >= 0 && (size_t)use->port < passage->output_count &&
          passage->outputs[use->port])
        follow(flow, use, passage->outputs[use->port]);
  }
}

static DType held_type(const Node *variable) {
  return variable ? node_type(variable, "dtype") : DT_INVALID;
}

static const Node *variable_at(const Flow *flow, const Node *node, size_t index, bool is_input) {
  const Passage *passage = flow->passages[node->id];
  if (!passage || index >= (is_input ? node->input_count : passage->output_count)) return NULL;
  return (is_input ? passage->inputs : passage->outputs)[index];
}

static void check_port(const CallSite *site, const Node *inner, const Node *outer) {
  if (held_type(inner) != held_type(outer))
    fail(node_context(site->node), STATUS_DECLINED,
         "the variable %s cannot be frozen: %s passes another resource in its place to or from "
         "function %s",
         QUOTED((inner ? inner : outer)->name), LABEL(site->node), QUOTED(site->callee->name));
}

// Functions change in place, so all of their callers must agree on which handles become values.
static void check_callers(const Flow *flow, const Body *function) {
  EACH_CALLER (site, &flow->calls, function) {
    int first = node_first_argument(site->node);
    for (size_t i = 0; i < function->arguments.count; i++)
      check_port(site, variable_at(flow, function->arguments.items[i], 0, false),
                 first < 0 ? NULL : variable_at(flow, site->node, (size_t)first + i, true));
    if (node_is_loop(site->node) && node_function(site->node, "body") != function) continue;
    for (size_t i = 0; i < function->results.count; i++)
      check_port(site, variable_at(flow, function->results.items[i], 0, true),
                 variable_at(flow, site->node, i, false));
  }
}

static void retype_list(Flow *flow, Node *node, Str name, const Node *const *variables,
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
static void forget_handle_shapes(Flow *flow, Node *node, const Passage *passage) {
  bool *is_stale = ARENA_NEW(&flow->arena, bool, passage->output_count + 1);
  for (size_t i = 0; is_stale && i < passage->output_count; i++) is_stale[i] = passage->outputs[i];
  if (is_stale) forget_output_shapes(flow->graph, node, is_stale, passage->output_count);
}

static void forget_handle_argument_shapes(Flow *flow, Body *function) {
  bool *is_stale = ARENA_NEW(&flow->arena, bool, function->arguments.count + 1);
  for (size_t i = 0; is_stale && i < function->arguments.count; i++)
    is_stale[i] = variable_at(flow, function->arguments.items[i], 0, false);
  if (is_stale) declare_argument_shapes(flow->graph, function, is_stale, SHAPE_UNKNOWN);
}

static void retype_passage(Flow *flow, Node *node, const Passage *passage) {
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
static void rewrite_reader(Flow *flow, Node *node, const Reader *reader) {
  Graph *graph = flow->graph;
  Attr type = attr_type(held_type(flow->passages[node->id]->inputs[0]));
  Str heir = str_from(reader->heir);
  if (str_is(heir, "Const")) {
    make_true(graph, node);
    return;
  }
  if (str_is(heir, "GatherV2")) make_gather(graph, node);
  if (str_is(heir, "NoOp") || reader->assigns) drop_operands(graph, node, reader->forwarded);
  node_set_op(graph, node, heir);
  if (!str_is(heir, "NoOp"))
    node_set_attr(graph, node, str_starts_with(heir, STR("Gather")) ? STR("Tparams") : STR("T"),
                  type);
  if (reader->forwarded) forget_handle_shapes(flow, node, flow->passages[node->id]);
}

// A function waits for its reads so that later writes cannot overtake them. None is left.
static void drop_plain_read(Graph *graph, Node *read) {
  Value value = node_input(read, 0);
  if (read->control_count || !body_is_function(read->body) || value_dtype(value) == DT_RESOURCE)
    return;
  if (value_move_uses(graph, node_output(read, 0), value)) node_remove(graph, read);
}

static void rewrite(Flow *flow) {
  Graph *graph = flow->graph;
  NodeList reads = {0};
  for (size_t i = 0; i < flow->reached.count && keep_going(graph->context); i++) {
    Node *node = flow->reached.items[i];
    const Passage *passage = flow->passages[node->id];
    const Reader *reader = reader_of(node);
    if (node_is(node, "ReadVariableOp")) (void)vec_push(graph->context, &reads, node);
    if (reader)
      rewrite_reader(flow, node, reader);
    else if (!(node->flags & NODE_ANCHOR) && !node_is_variable(node))
      retype_passage(flow, node, passage);
  }
  while (reads.count && keep_going(graph->context)) drop_plain_read(graph, vec_pop(&reads));
  vec_free(graph->context, &reads);
}

bool pass_values_for_handles(Graph *graph, const NodeList *variables, const Str *globs,
                             size_t glob_count) {
  Context *context = graph->context;
  Flow flow = {graph, globs, glob_count, .arena = {.context = context}};
  flow.passages = ARENA_NEW(&flow.arena, Passage *, graph->node_count + 1);
  flow.positions = ARENA_NEW(&flow.arena, uint32_t, graph->node_count + 1);
  if (call_graph_make(&flow.calls, graph)) {
    EACH_BODY (body, graph)
      for (uint32_t i = 0; i < body->results.count; i++)
        flow.positions[body->results.items[i]->id] = i;
    for (size_t i = 0; i < variables->count; i++)
      reach_output(&flow, variables->items[i], 0, variables->items[i]);
    spread(&flow);
  }
  EACH_BODY (body, graph)
    if (keep_going(context)) check_callers(&flow, body);
  rewrite(&flow);
  EACH_BODY (body, graph)
    if (body_is_function(body) && keep_going(context)) forget_handle_argument_shapes(&flow, body);
  vec_free(context, &flow.reached);
  vec_free(context, &flow.pending);
  call_graph_free(&flow.calls);
  arena_free(&flow.arena);
  return !failed(context);
}
