#include "model/liveness.h"

#include "graph/effects.h"
#include "graph/keep.h"

static void require(Liveness *liveness, Value value) {
  if (value.node) (void)vec_push(liveness->graph->context, &liveness->pending, value);
}

static void require_results(Liveness *liveness, const Body *function) {
  for (size_t i = 0; function && i < function->results.count; i++)
    require(liveness, node_input(function->results.items[i], 0));
}

static void require_result(Liveness *liveness, const Body *function, size_t position) {
  if (function && position < function->results.count)
    require(liveness, node_input(function->results.items[position], 0));
}

static void require_all(Liveness *liveness, Node *node) {
  if (liveness->is_live[node->id]) return;
  liveness->is_live[node->id] = true;
  if (node_is_variable(node)) (void)vec_push(liveness->graph->context, &liveness->variables, node);
  for (uint32_t i = 0; i < node->input_count; i++) require(liveness, node_input(node, i));
  BodyList callees = {0};
  for (node_callees(node, &callees); callees.count;) require_results(liveness, vec_pop(&callees));
  vec_free(liveness->graph->context, &callees);
}

static void require_argument(Liveness *liveness, const Node *argument) {
  if (liveness->is_live[argument->id]) return;
  liveness->is_live[argument->id] = true;
  size_t position = liveness->positions[argument->id];
  EACH_CALLER (site, liveness->calls, argument->body) {
    int first = node_first_argument(site->node);
    if (first < 0)
      require_all(liveness, site->node);
    else if (node_is_loop(site->node))
      require(liveness, node_output(site->node, (int32_t)position));
    else
      require(liveness, node_input(site->node, (size_t)first + position));
  }
}

static void require_port(Liveness *liveness, Node *node, size_t port, size_t count) {
  bool **ports = &liveness->ports[node->id];
  if (!*ports) *ports = ARENA_NEW(&liveness->arena, bool, count);
  if (!*ports || (*ports)[port]) return;
  (*ports)[port] = true;
  if (node_is_loop(node)) require_result(liveness, node_function(node, "body"), port);
  if (node_is_loop(node) || node_has_trait(node, TRAIT_FORWARDS)) {
    require(liveness, node_input(node, port));
    return;
  }
  BodyList callees = {0};
  for (node_callees(node, &callees); callees.count;)
    require_result(liveness, vec_pop(&callees), port);
  vec_free(liveness->graph->context, &callees);
}

static bool spread(Liveness *liveness) {
  while (liveness->pending.count && keep_going(liveness->graph->context)) {
    Value value = vec_pop(&liveness->pending);
    Node *node = value.node;
    bool has_separate_ports =
        node_first_argument(node) >= 0 || node_has_trait(node, TRAIT_FORWARDS);
    int64_t count = has_separate_ports ? node_output_count(node) : 0;
    if (node->flags & NODE_ARGUMENT)
      require_argument(liveness, node);
    else if (value.port >= 0 && value.port < count && count <= liveness->graph->node_count)
      require_port(liveness, node, (size_t)value.port, (size_t)count);
    else
      require_all(liveness, node);
  }
  return !failed(liveness->graph->context);
}

static void require_what_it_shows(Liveness *liveness, Node *node) {
  if (node_has_trait(node, TRAIT_BRANCH)) require(liveness, node_input(node, 0));
  if (node_has_trait(node, TRAIT_SWITCH)) require(liveness, node_input(node, 1));
  if (node_is_loop(node)) require_results(liveness, node_function(node, "cond"));
  if (node_has_trait(node, TRAIT_WRITES_VARIABLE)) return;
  // TensorFlow says of every stateful call that it communicates, but only its function may.
  bool communicates = node_has_trait(node, TRAIT_COMMUNICATES) && !node_call_target(node);
  Effect effect = node_own_effect(node);
  if (communicates || node_has_trait(node, TRAIT_CHECKS) || effect > EFFECT_READS_STATE ||
      effect == EFFECT_ADVANCES_GENERATOR)
    require_all(liveness, node);
}

// Whoever knows a node by name can fetch any of its outputs.
static void require_kept_values(Liveness *liveness, Node *node) {
  int64_t count = node_output_count(node);
  if (count <= 0 || count > liveness->graph->node_count) require_all(liveness, node);
  for (int32_t port = 0; port < count && count <= liveness->graph->node_count; port++)
    require(liveness, node_output(node, port));
}

bool liveness_start(Liveness *liveness, Graph *graph, const CallGraph *calls) {
  *liveness = (Liveness){graph, calls, .arena = {.context = graph->context}};
  liveness->is_live = ARENA_NEW(&liveness->arena, bool, graph->node_count + 1);
  liveness->ports = ARENA_NEW(&liveness->arena, bool *, graph->node_count + 1);
  liveness->positions = ARENA_NEW(&liveness->arena, uint32_t, graph->node_count + 1);
  if (failed(graph->context)) return false;
  EACH_BODY (body, graph) {
    for (uint32_t i = 0; i < body->arguments.count; i++)
      liveness->positions[body->arguments.items[i]->id] = i;
    EACH_NODE (node, body) {
      require_what_it_shows(liveness, node);
      if (node_keep_reasons(node) & (KEEP_ASKED | KEEP_SIGNATURE | KEEP_RETVAL))
        require_kept_values(liveness, node);
    }
  }
  return spread(liveness);
}

bool liveness_observe(Liveness *liveness, Node *node) {
  require_all(liveness, node);
  return spread(liveness);
}

void liveness_free(Liveness *liveness) {
  Context *context = liveness->arena.context;
  if (!context) return;
  vec_free(context, &liveness->variables);
  vec_free(context, &liveness->pending);
  arena_free(&liveness->arena);
}
