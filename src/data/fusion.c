#include "data/fusion.h"

#include "data/pipeline_end.h"
#include "graph/verify.h"
#include "rewrite/functions/parts.h"

// A shared function is copied for each of its stages, which must not blow the graph up.
enum { SMALL_FUNCTION = 32, FEW_USES = 8 };

// NULL unless the stage's function may be moved into another.
static Body *movable_function(Fusion *fusion, const Node *stage) {
  Body *function = stage_function(stage);
  if (!function || function == stage->body || (stage->flags & NODE_FED)) return NULL;
  uint32_t uses = call_graph_uses(&fusion->calls, function);
  if (uses > FEW_USES && function->nodes.count > SMALL_FUNCTION) return NULL;
  return function_obstacle(function) ? NULL : function;
}

static Node *only_consumer(const Node *stage) {
  const Edge *use = stage->uses;
  if (!use || use->next_use || use->port != 0 || edge_index(use) != 0) return NULL;
  bool is_beside = str_equal(node_device(stage), node_device(use->consumer));
  return is_beside && !node_is_pseudo(use->consumer) ? use->consumer : NULL;
}

static void find_chain(Fusion *fusion, const FusionRule *rule, Node *stage) {
  Context *context = fusion->graph->context;
  fusion->chain.count = fusion->functions.count = 0;
  Body *function = only_consumer(stage) ? movable_function(fusion, stage) : NULL;
  while (function && keep_going(context)) {
    vec_push(context, &fusion->chain, stage);
    vec_push(context, &fusion->functions, function);
    Node *next = failed(context) ? NULL : only_consumer(stage);
    if (!next || next == fusion->chain.items[0] || fusion->chain.count == rule->longest) return;
    if (dataset_op_of(next).kind != rule->later_kind) return;
    Body *next_function = movable_function(fusion, next);
    if (!next_function ||
        !rule->joins(fusion, (Node *[]){stage, next}, (Body *[]){function, next_function}))
      return;
    stage = next;
    function = next_function;
  }
}

// Chains of the same functions share the result.
static const Body *combine(Fusion *fusion, const FusionRule *rule) {
  Str key = {(const char *)fusion->functions.items, fusion->functions.count * sizeof(Body *)};
  Body *combined = map_get(&fusion->made, key);
  if (combined) return combined;
  combined = rule->combine(fusion);
  key = arena_copy(&fusion->arena, key);
  if (!failed(fusion->graph->context))
    map_put(fusion->graph->context, &fusion->made, key, combined);
  for (size_t i = 0; i < fusion->functions.count; i++)
    vec_push(fusion->graph->context, &fusion->replaced, fusion->functions.items[i]);
  return failed(fusion->graph->context) ? NULL : combined;
}

static void fuse_from(Fusion *fusion, const FusionRule *rule, Node *stage) {
  find_chain(fusion, rule, stage);
  if (fusion->chain.count < 2 || failed(fusion->graph->context)) return;
  const Body *combined = combine(fusion, rule);
  if (combined) rule->rewire(fusion, combined);
}

// In topological order, a chain is met at its start.
static void fuse_in(Fusion *fusion, const FusionRule *rule, const Body *body) {
  Context *context = fusion->graph->context;
  bool has_stage = false;
  EACH_NODE (node, body)
    if ((has_stage = dataset_op_of(node).kind == rule->first_kind)) break;
  NodeList order = {0};
  if (has_stage) body_topological_order(body, &order);
  for (size_t i = 0; i < order.count && keep_going(context); i++)
    if (node_is_live(order.items[i]) && dataset_op_of(order.items[i]).kind == rule->first_kind)
      fuse_from(fusion, rule, order.items[i]);
  vec_free(context, &order);
}

bool fusion_run(Graph *graph, const FusionRule *rule) {
  Context *context = graph->context;
  if (!graph_check_has_datasets(graph)) return false;
  if (!graph_has_stage(graph, rule->first_kind) || !graph_has_stage(graph, rule->later_kind))
    return true;
  Fusion fusion = {graph, .effects = {.graph = graph}, .arena = {.context = context}};
  call_graph_make(&fusion.calls, graph);
  // A function's own stages are fused before it is copied.
  for (size_t i = 0; i < fusion.calls.callees_first.count && !failed(context); i++)
    fuse_in(&fusion, rule, fusion.calls.callees_first.items[i]);
  functions_remove_if_unused(graph, &fusion.replaced);
  vec_free(context, &fusion.chain);
  vec_free(context, &fusion.functions);
  vec_free(context, &fusion.replaced);
  map_free(context, &fusion.made);
  arena_free(&fusion.arena);
  call_graph_free(&fusion.calls);
  effects_free(&fusion.effects);
  return !failed(context);
}

static bool have_same_parallelism(const Node *first, const Node *second) {
  Value a = node_named_input(first, "num_parallel_calls");
  Value b = node_named_input(second, "num_parallel_calls");
  int64_t a_count, b_count;
  return value_equal(a, b) ||
         (value_constant_int(a, &a_count) && value_constant_int(b, &b_count) && a_count == b_count);
}

static bool is_sloppy(const Node *stage) {
  return str_is(node_string(stage, "deterministic"), "false");
}

bool stages_are_alike(const Node *first, const Node *second) {
  static const char *const flags[] = {"force_synchronous", "preserve_cardinality", "sloppy",
                                      "use_unbounded_threadpool"};
  if (first->op != second->op) return false;
  for (size_t i = 0; i < COUNT_OF(flags); i++)
    if (node_bool(first, flags[i]) != node_bool(second, flags[i])) return false;
  return is_sloppy(first) == is_sloppy(second) && have_same_parallelism(first, second);
}

static void absorb_settings(Graph *graph, Node *stage, const Node *other) {
  node_copy_control_inputs(graph, stage, other);
  if (str_is(node_string(other, "deterministic"), "true")) stage_keep_order(graph, stage);
  if (node_bool(other, "use_inter_op_parallelism"))
    node_set_attr(graph, stage, STR("use_inter_op_parallelism"), attr_bool(true));
}

void fusion_gather_inputs(Fusion *fusion, Node *stage) {
  Graph *graph = fusion->graph;
  VEC(Value) inputs = {0};
  vec_push(graph->context, &inputs, node_input(fusion->chain.items[0], 0));
  for (size_t i = 0; i < fusion->chain.count; i++) {
    const Node *link = fusion->chain.items[i];
    for (size_t j = 1, count = stage_captured_count(link); j <= count; j++)
      vec_push(graph->context, &inputs, node_input(link, j));
    if (link != stage) absorb_settings(graph, stage, link);
  }
  for (size_t i = 1 + stage_captured_count(stage); i < stage->input_count; i++)
    vec_push(graph->context, &inputs, node_input(stage, i));
  Node *previous = node_input(stage, 0).node;
  node_set_inputs(graph, stage, inputs.items, inputs.count);
  node_remove_unused(graph, previous);
  vec_free(graph->context, &inputs);
}
