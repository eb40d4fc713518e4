// Removes the TensorFlow 1 branches that are never taken, and the nodes that chose among them.
#include "graph/build.h"
#include "graph/replace.h"
#include "graph/verify.h"
#include "model/dead_branches.h"
#include "model/flow_contexts.h"
#include "model/guards.h"
#include "rewrite/pass.h"

typedef struct {
  Graph *graph;
  Arena arena;
  Overwritten overwritten;
  Fate *fates;        // By node id,
  uint8_t *is_needed; // as is this.
  uint32_t first_new; // Neither covers the nodes from this id on, which all run.
  NodeList order, released;
  Str contexts;
} Folding;

static bool is_dead(const Folding *folding, Value value) {
  return value.node->id < folding->first_new && value_is_dead(folding->fates, value);
}

// A reference stays one where the old node passed it on.
static Value add_forwarder(Graph *graph, const Node *old, Value value) {
  bool is_reference = dtype_is_ref(value_dtype(node_output((Node *)old, 0)));
  NodeSpec spec = {
      .op = is_reference ? STR("RefIdentity") : STR("Identity"), .beside = old, INPUTS(value)};
  return node_output(node_add(graph, spec), 0);
}

// A Merge's second output says which input it took, and must count the removed ones too.
static void renumber_choices(Folding *folding, Node *merge, const int64_t *positions) {
  Graph *graph = folding->graph;
  uint32_t first_new = graph->node_count;
  Value choice = node_output(merge, 1);
  Value table = constant_add_ints(graph, merge, positions, merge->input_count);
  Node *position =
      node_add(graph, (NodeSpec){.op = STR("Gather"), .beside = merge, INPUTS(table, choice)});
  Node *cast = node_add(graph, (NodeSpec){.op = STR("Cast"),
                                          .beside = merge,
                                          INPUTS(node_output(position, 0)),
                                          ATTRS({STR("DstT"), attr_type(DT_INT32)})});
  if (cast) value_insert_after(graph, choice, node_output(cast, 0), first_new);
}

static void bypass_merge(Graph *graph, Node *merge, Value taken, int64_t position) {
  uint32_t first_new = graph->node_count;
  Value outputs[2] = {add_forwarder(graph, merge, taken)};
  if (value_is_used(node_output(merge, 1))) {
    outputs[1] = constant_add_int(graph, merge, DT_INT32, position);
    node_add_control_input(graph, outputs[1].node, outputs[0].node);
  }
  if (!failed(graph->context))
    node_replace_values(graph, merge, outputs, outputs[1].node ? 2 : 1, first_new);
}

static void narrow_merge(Folding *folding, Node *merge) {
  Value *inputs = ARENA_NEW(&folding->arena, Value, merge->input_count + 1);
  int64_t *positions = ARENA_NEW(&folding->arena, int64_t, merge->input_count + 1);
  uint32_t count = 0;
  for (uint32_t i = 0; inputs && positions && i < merge->input_count; i++) {
    Value input = node_input(merge, i);
    if (node_has_trait(input.node, TRAIT_NEXT_ITERATION)) return;
    if (is_dead(folding, input)) continue;
    inputs[count] = input;
    positions[count++] = i;
  }
  if (count == 0 || count == merge->input_count) return;
  // Unlike an Identity, a Merge runs even if what it waits for does not.
  if (count == 1 && !merge->control_count)
    bypass_merge(folding->graph, merge, inputs[0], positions[0]);
  else if (node_set_inputs(folding->graph, merge, inputs, count) &&
           value_is_used(node_output(merge, 1)))
    renumber_choices(folding, merge, positions);
}

static void detach_from_dead_nodes(Folding *folding, Node *node) {
  for (uint32_t i = node->control_count; i-- > 0 && keep_going(folding->graph->context);) {
    Node *producer = i < node->control_count ? node_control_input(node, i) : NULL;
    if (producer && is_dead(folding, node_output(producer, PORT_CONTROL)))
      node_remove_control_input(folding->graph, node, producer);
  }
  if (node_has_trait(node, TRAIT_MERGE) && !node_verify(node, NULL, NULL))
    narrow_merge(folding, node);
}

static void release_inputs(Folding *folding, const Node *node) {
  for (uint32_t i = 0; i < node_edge_count(node); i++)
    (void)vec_push(folding->graph->context, &folding->released, node->inputs[i].producer);
}

static bool is_used_by_what_stays(const Folding *folding, const Node *node) {
  EACH_USE (use, node)
    if (!is_dead(folding, node_output(use->consumer, PORT_CONTROL))) return true;
  return false;
}

// One whose name is kept stays, with what leads to it, and still never runs.
static void remove_dead_nodes(Folding *folding) {
  Context *context = folding->graph->context;
  NodeList chosen = {0};
  for (size_t i = 0; i < folding->order.count; i++) {
    Node *node = folding->order.items[i];
    if (folding->fates[node->id].is_dead && is_used_by_what_stays(folding, node))
      (void)vec_push(context, &chosen, node);
  }
  while (chosen.count && keep_going(context)) {
    const Node *node = vec_pop(&chosen);
    if (folding->is_needed[node->id]) continue;
    folding->is_needed[node->id] = true;
    for (uint32_t i = 0; i < node_edge_count(node); i++)
      if (is_dead(folding, node_output(node->inputs[i].producer, PORT_CONTROL)))
        (void)vec_push(context, &chosen, node->inputs[i].producer);
  }
  for (size_t i = 0; i < folding->order.count; i++) {
    Node *node = folding->order.items[i];
    if (!folding->fates[node->id].is_dead || folding->is_needed[node->id]) continue;
    release_inputs(folding, node);
    (void)vec_push(context, &chosen, node);
  }
  if (!failed(context)) nodes_remove(folding->graph, chosen.items, chosen.count);
  vec_free(context, &chosen);
}

// The value still waits for the predicate, which may lie in a branch or a loop.
static Value passed_value(const Folding *folding, Node *node) {
  Graph *graph = folding->graph;
  Value data = node_input(node, 0), predicate = node_input(node, 1);
  bool waits = !value_equal(predicate, data) &&
               (node_edge_count(predicate.node) || !node_has_trait(predicate.node, TRAIT_CONSTANT));
  bool is_alike = value_dtype(data) == value_dtype(node_output(node, 0));
  bool needs_name = folding->contexts.data;
  if (is_alike && !needs_name && !waits && !node->control_count && !node_has_control_uses(node))
    return data;
  Value passed = add_forwarder(graph, node, data);
  if (waits) node_wait_for_value(graph, passed.node, predicate);
  node_copy_control_inputs(graph, passed.node, node);
  node_move_control_uses(graph, node, passed.node);
  return passed;
}

static void bypass_switch(Folding *folding, Node *node) {
  Graph *graph = folding->graph;
  if (node->flags & NODE_KEPT) return;
  release_inputs(folding, node);
  Value taken = node_output(node, folding->fates[node->id].side);
  Value passed = node->uses ? passed_value(folding, node) : (Value){0};
  if (passed.node) value_move_uses(graph, taken, passed);
  Str name = node->name;
  if (!node->uses && node_remove(graph, node) && passed.node && folding->contexts.data)
    node_rename(graph, passed.node, name);
}

static Str open_contexts(Folding *folding) {
  bool *is_leaving = ARENA_NEW(&folding->arena, bool, folding->graph->node_count);
  for (size_t i = 0; is_leaving && i < folding->order.count; i++) {
    const Node *node = folding->order.items[i];
    bool leaves = folding->fates[node->id].is_dead || folding->fates[node->id].is_decided;
    for (uint32_t j = 0; node_has_trait(node, TRAIT_MERGE) && j < node->input_count; j++)
      leaves |= is_dead(folding, node_input(node, j));
    is_leaving[node->id] = leaves;
  }
  return is_leaving ? flow_contexts_open(&folding->arena, folding->graph, is_leaving) : (Str){0};
}

static void fold_body(Folding *folding, const Body *body) {
  Context *context = folding->graph->context;
  NodeList *order = &folding->order;
  order->count = 0;
  body_topological_order(body, order);
  find_fates(&folding->arena, folding->fates, order, &folding->overwritten);
  folding->contexts = body_is_function(body) ? (Str){0} : open_contexts(folding);
  for (size_t i = 0; i < order->count && keep_going(context); i++)
    if (!folding->fates[order->items[i]->id].is_dead && !(order->items[i]->flags & NODE_FED))
      detach_from_dead_nodes(folding, order->items[i]);
  remove_dead_nodes(folding);
  for (size_t i = 0; i < order->count && keep_going(context); i++)
    if (folding->fates[order->items[i]->id].is_decided) bypass_switch(folding, order->items[i]);
  while (folding->released.count && keep_going(context))
    node_remove_unused(folding->graph, vec_pop(&folding->released));
  flow_contexts_close(folding->graph, folding->contexts);
}

static bool run(Graph *graph, const Param *params) {
  (void)params;
  Context *context = graph->context;
  if (!graph_has_trait(graph, TRAIT_SWITCH)) return true;
  Folding folding = {graph, .arena = {.context = context}, .first_new = graph->node_count};
  folding.fates = ARENA_NEW(&folding.arena, Fate, graph->node_count);
  folding.is_needed = ARENA_NEW(&folding.arena, uint8_t, graph->node_count);
  overwritten_find(&folding.overwritten, graph);
  EACH_BODY (body, graph)
    if (keep_going(context) && !body->is_generic) fold_body(&folding, body);
  overwritten_free(&folding.overwritten, context);
  vec_free(context, &folding.order);
  vec_free(context, &folding.released);
  arena_free(&folding.arena);
  return !failed(context) && remove_empty_guards(graph);
}

const Pass pass_fold_switches = {
    .name = "fold_switches",
    .doc =
        "Removes the TensorFlow 1 branches that a known predicate never takes, with their Switch "
        "and Merge nodes, and the guards that hold no assertion. It is a part of fold_branches.",
    .keeps_shapes = true,
    .run = run,
};
