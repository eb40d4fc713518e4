// Removes the control edges that order nothing that can be observed.
#include "graph/call_graph.h"
#include "graph/effects.h"
#include "graph/function.h"
#include "graph/verify.h"
#include "rewrite/pass.h"

enum {
  // A node has each of the first two if it does so itself, or depends on a node that does.
  ACTS = 1 << 0, // Writes, logs, communicates or checks.
  READS = 1 << 1,
  LEADS_TO_ACTION = 1 << 2,
  GIVES_VALUE = 1 << 3,
};

typedef struct {
  Graph *graph;
  CallGraph calls;
  uint8_t *traits; // By node id. A function's header has those of all its nodes.
  NodeList order;
  BodyList callees;
} Study;

static bool is_check(const Node *node) {
  return node_is(node, "Assert") || node_is(node, "EnsureShape") ||
         op_is_version_of(node->op->name, STR("CheckNumerics"));
}

static uint8_t own_traits(Study *study, const Node *node) {
  Effect effect = node_own_effect(node);
  const OpDef *def = node->op->def;
  uint8_t traits = effect & (EFFECT_READS_STATE | EFFECT_READS_TABLE) ? READS : 0;
  if ((effect && !traits && effect != EFFECT_RANDOM) || is_check(node) ||
      (def && (def->flags & (OP_COMMUNICATES | OP_DO_NOT_OPTIMIZE))))
    traits = ACTS;
  for (node_callees(node, &study->callees); study->callees.count;) {
    const Body *callee = vec_pop(&study->callees);
    traits |=
        study->calls.bodies[callee->id].cuts_recursion ? ACTS : study->traits[callee->header->id];
  }
  return traits;
}

// Whoever calls a function may go on to write.
static void study_uses(Study *study, const Node *node) {
  uint8_t *traits = &study->traits[node->id];
  if ((*traits & ACTS) || body_is_function(node->body)) *traits |= LEADS_TO_ACTION;
  EACH_USE (use, node) {
    *traits |= study->traits[use->consumer->id] & LEADS_TO_ACTION;
    if (use->port != PORT_CONTROL) *traits |= GIVES_VALUE;
  }
}

// A node that is run only to be waited for may be there for the error that it raises.
static bool is_needless(const Study *study, const Node *producer, bool may_act_later) {
  uint8_t traits = study->traits[producer->id];
  if ((traits & ACTS) || ((traits & READS) && may_act_later) || producer->control_count ||
      (producer->flags & NODE_MISSING))
    return false;
  return (traits & GIVES_VALUE) || producer->input_count == 0;
}

static void drop_waits(Study *study, Node *node) {
  bool may_act_later = study->traits[node->id] & LEADS_TO_ACTION;
  for (uint32_t i = node->control_count; i-- > 0 && keep_going(study->graph->context);) {
    Node *producer = i < node->control_count ? node_control_input(node, i) : NULL;
    if (producer && is_needless(study, producer, may_act_later) &&
        node_remove_control_input(study->graph, node, producer))
      node_remove_unused(study->graph, producer);
  }
  for (uint32_t i = 0; i < node_edge_count(node); i++)
    study->traits[node->id] |= study->traits[node->inputs[i].producer->id] & (ACTS | READS);
}

static void drop_control_results(Study *study, Body *function) {
  for (size_t i = function->control_results.count; i-- > 0 && keep_going(study->graph->context);) {
    Node *result = function->control_results.items[i];
    Node *producer = result->control_count ? node_control_input(result, 0) : NULL;
    if (producer && is_needless(study, producer, true) &&
        function_remove_port(study->graph, result))
      node_remove_unused(study->graph, producer);
  }
}

static void tidy_body(Study *study, Body *body) {
  NodeList *order = &study->order;
  order->count = 0;
  body_topological_order(body, order);
  // In TensorFlow 1 control flow, control edges also say which branch and loop a node is in.
  bool has_frames = false;
  for (size_t i = order->count; i-- > 0;) {
    const Node *node = order->items[i];
    has_frames |= node_has_trait(node, TRAITS_FLOW_START);
    study->traits[node->id] = own_traits(study, node);
    if (body->header) study->traits[body->header->id] |= study->traits[node->id];
    study_uses(study, node);
  }
  if (has_frames) return;
  for (size_t i = 0; i < order->count; i++)
    if (node_is_live(order->items[i])) drop_waits(study, order->items[i]);
  drop_control_results(study, body);
}

static bool run(Graph *graph, const Param *params) {
  (void)params;
  Context *context = graph->context;
  Study study = {graph, .traits = mem_zeroed(context, graph->node_count + 1, sizeof(uint8_t))};
  call_graph_make(&study.calls, graph);
  for (size_t i = 0; i < study.calls.callees_first.count && keep_going(context); i++)
    tidy_body(&study, study.calls.callees_first.items[i]);
  call_graph_free(&study.calls);
  mem_free(context, study.traits);
  vec_free(context, &study.order);
  vec_free(context, &study.callees);
  return !failed(context);
}

const Pass pass_remove_control_dependencies = {
    .name = "remove_control_dependencies",
    .doc =
        "Removes the control edges that order nothing that can be observed. Those stay that wait "
        "for a write, a check or a log, that put a read before a write, or that lie in a body "
        "with TensorFlow 1 control flow.",
    .keeps_shapes = true,
    .run = run,
};
