// Removes the control edges that order nothing that can be observed.
#include "graph/buffers.h"
#include "graph/call_graph.h"
#include "graph/effects.h"
#include "graph/function.h"
#include "graph/keep.h"
#include "graph/verify.h"
#include "model/conditions.h"
#include "rewrite/pass.h"

enum { KEEP_ERRORS };

static const ParamSpec params[] = {
    [KEEP_ERRORS] = {"keep_errors", PARAM_BOOLEAN,
                     "Leave the nodes that are run only for the errors that they may raise.",
                     .default_text = "true"},
};

// More would add up along a chain of groups.
enum { MOST_PASSED_WAITS = 8 };

enum {
  // A node has each of the first two if it does so itself, or depends on a node that does.
  ACTS = 1 << 0, // Writes, logs, communicates or checks.
  READS = 1 << 1,
  LEADS_TO_ACTION = 1 << 2,
  GIVES_VALUE = 1 << 3, // An output or an action is computed from it.
  // To wait for it is to run nothing that may raise an error and that would not run anyway.
  RUNS_NOTHING_MORE = 1 << 4,
};

typedef struct {
  Graph *graph;
  bool keeps_errors;
  CallGraph calls;
  Overwritten overwritten;
  Conditions conditions;
  uint8_t *roles; // By node id. A function's header has those of all its nodes.
  NodeList order, pending;
  BodyList callees;
} Study;

static uint8_t own_role(const Study *study, const Node *node) {
  Effect effect = node_own_effect(node);
  // Each run moves a seeded op on through numbers that are known beforehand.
  if (effect == EFFECT_RANDOM && !random_op_is_seeded(node)) effect = EFFECT_PURE;
  if ((effect & ~(EFFECT_READS_STATE | EFFECT_READS_TABLE | EFFECT_READS_FILES)) ||
      node_has_trait(node, TRAIT_CHECKS | TRAIT_COMMUNICATES) ||
      (node->body->graph->has_internal_attrs && node_string(node, "_pivot_for_cluster").size))
    return ACTS;
  for (uint32_t i = 0; !effect && i < node->input_count; i++)
    if (is_overwritten(&study->overwritten, node->inputs[i].producer)) return READS;
  return effect ? READS : 0;
}

static uint8_t role_of_callees(Study *study, const Node *node) {
  uint8_t roles = 0;
  for (node_callees(node, &study->callees); study->callees.count;) {
    const Body *callee = vec_pop(&study->callees);
    roles |=
        study->calls.bodies[callee->id].cuts_recursion ? ACTS : study->roles[callee->header->id];
  }
  return roles;
}

static void add_role(Study *study, Node *node, uint8_t roles) {
  if (!(roles & ~study->roles[node->id])) return;
  study->roles[node->id] |= roles;
  (void)vec_push(study->graph->context, &study->pending, node);
}

// This goes round loops too, where one round's write comes before the next round's nodes.
static void spread_roles(Study *study) {
  while (study->pending.count && keep_going(study->graph->context)) {
    const Node *node = vec_pop(&study->pending);
    uint8_t roles = study->roles[node->id];
    EACH_USE (use, node) add_role(study, use->consumer, roles & (ACTS | READS));
    for (uint32_t i = 0; i < node_edge_count(node); i++)
      add_role(study, node->inputs[i].producer,
               roles & (LEADS_TO_ACTION | (i < node->input_count ? GIVES_VALUE : 0)));
  }
}

static bool is_output(const Node *node) {
  EACH_USE (use, node)
    if (use->port != PORT_CONTROL && node_is_pseudo(use->consumer)) return true;
  return node_may_be_output(node);
}

static void find_roles(Study *study, const Body *body) {
  for (size_t i = 0; i < study->order.count && keep_going(study->graph->context); i++) {
    Node *node = study->order.items[i];
    uint8_t roles = own_role(study, node) | role_of_callees(study, node);
    if (body->header) study->roles[body->header->id] |= roles;
    // Whoever calls a function may go on to write.
    if ((roles & ACTS) || body->header) roles |= LEADS_TO_ACTION;
    add_role(study, node, roles | ((roles & ACTS) || is_output(node) ? GIVES_VALUE : 0));
  }
  spread_roles(study);
}

// A node that is run only to be waited for may be there for the error that it raises.
static bool runs_nothing_more(const Study *study, const Node *node) {
  if (!study->keeps_errors) return true;
  bool gives_value = study->roles[node->id] & GIVES_VALUE;
  if (!gives_value && node->input_count && !node_has_trait(node, TRAIT_FORWARDS | TRAITS_FLOW))
    return false;
  for (uint32_t i = gives_value ? node->input_count : 0; i < node_edge_count(node); i++) {
    const Node *producer = node->inputs[i].producer;
    if (!(producer->flags & NODE_ARGUMENT) && !(study->roles[producer->id] & RUNS_NOTHING_MORE))
      return false;
  }
  return true;
}

static bool orders_nothing(const Study *study, const Node *producer, bool may_act_later) {
  uint8_t roles = study->roles[producer->id];
  return !(roles & ACTS) && !((roles & READS) && may_act_later) &&
         ((roles & RUNS_NOTHING_MORE) || (producer->flags & NODE_ARGUMENT));
}

// A wait that only keeps the node in its branch or loop moves to where that begins.
static void drop_waits(Study *study, Node *node) {
  Graph *graph = study->graph;
  const Conditions *conditions = &study->conditions;
  bool may_act_later = study->roles[node->id] & LEADS_TO_ACTION;
  const Condition *of_data =
      node->control_count ? condition_of_data(&study->conditions, node) : NULL;
  const Condition *of_waits = NULL;
  for (uint32_t i = node->control_count; i-- > 0 && keep_going(graph->context);) {
    Node *producer = i < node->control_count ? node_control_input(node, i) : NULL;
    if (!producer || !orders_nothing(study, producer, may_act_later)) continue;
    if (!condition_lets_run(conditions, of_data, producer) &&
        !condition_lets_run(conditions, of_waits, producer)) {
      if (node_has_trait(node, TRAIT_MERGE) || node_is(node, "ControlTrigger")) continue;
      Node *pivot = earliest_under_same_condition(conditions, producer);
      if (pivot != producer && node_has_control_input(node, pivot)) pivot = NULL;
      if (pivot) of_waits = condition_of(conditions, producer);
      if (pivot == producer) continue;
      if (pivot) node_add_control_input(graph, node, pivot);
    }
    if (node_remove_control_input(graph, node, producer)) node_remove_unused(graph, producer);
  }
  if (runs_nothing_more(study, node)) study->roles[node->id] |= RUNS_NOTHING_MORE;
}

// A NoOp that groups waits saves edges only where many wait for many.
static bool is_needless_group(const Study *study, const Node *node) {
  if (!node_is(node, "NoOp") || !node->uses || node->input_count || own_role(study, node) ||
      (node->control_count > 1 && node->uses->next_use) || node->control_count > MOST_PASSED_WAITS)
    return false;
  EACH_USE (use, node)
    if (node_is_pseudo(use->consumer) || node_has_trait(use->consumer, TRAIT_MERGE)) return false;
  return true;
}

static void drop_control_results(Study *study, Body *function) {
  for (size_t i = function->control_results.count; i-- > 0 && keep_going(study->graph->context);) {
    Node *result = function->control_results.items[i];
    Node *producer = result->control_count ? node_control_input(result, 0) : NULL;
    if (producer && orders_nothing(study, producer, true) &&
        !condition_of(&study->conditions, producer) && function_remove_port(study->graph, result))
      node_remove_unused(study->graph, producer);
  }
}

static bool has_waits(const Body *body) {
  EACH_NODE (node, body)
    if (node->control_count) return true;
  return false;
}

static void tidy_body(Study *study, Body *body) {
  NodeList *order = &study->order;
  order->count = 0;
  if (!body_is_function(body) && !has_waits(body)) return;
  body_topological_order(body, order);
  find_roles(study, body);
  conditions_find(&study->conditions, order);
  for (size_t i = 0; i < order->count && keep_going(study->graph->context); i++)
    if (node_is_live(order->items[i])) drop_waits(study, order->items[i]);
  drop_control_results(study, body);
  for (size_t i = 0; i < order->count && keep_going(study->graph->context); i++)
    if (node_is_live(order->items[i]) && is_needless_group(study, order->items[i]))
      node_remove(study->graph, order->items[i]);
}

static bool run(Graph *graph, const Param *values) {
  Context *context = graph->context;
  Study study = {graph, values[KEEP_ERRORS].boolean,
                 .conditions = {graph, .arena = {.context = context}},
                 .roles = mem_zeroed(context, graph->node_count + 1, sizeof(uint8_t))};
  call_graph_make(&study.calls, graph);
  overwritten_find(&study.overwritten, graph);
  for (size_t i = 0; i < study.calls.callees_first.count && keep_going(context); i++)
    tidy_body(&study, study.calls.callees_first.items[i]);
  call_graph_free(&study.calls);
  overwritten_free(&study.overwritten, context);
  conditions_free(&study.conditions);
  mem_free(context, study.roles);
  vec_free(context, &study.order);
  vec_free(context, &study.pending);
  vec_free(context, &study.callees);
  return !failed(context);
}

const Pass pass_remove_control_dependencies = {
    .name = "remove_control_dependencies",
    .doc =
        "Removes the control edges that order nothing that can be observed. Those stay that wait "
        "for a write, a check or a log, that put a read before a write, or that keep a node in "
        "its TensorFlow 1 branch or loop.",
    .params = params,
    .param_count = COUNT_OF(params),
    .keeps_shapes = true,
    .run = run,
};
