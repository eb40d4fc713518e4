#include "rewrite/functions/compose.h"

#include "graph/build.h"
#include "rewrite/functions/parts.h"

#include <stdio.h>

typedef struct {
  Graph *graph;
  Effects *effects;
  Body *whole;
  size_t part_count;
  ValueList arguments, results; // Of the last part.
  NodeList ends;                // The nodes whose work ends the parts so far.
  size_t awaited_ends;          // How many of them the barrier waits for.
  Node *barrier;
} Composer;

bool function_feeds(const Body *first, const Body *second) {
  if (first->results.count > second->arguments.count) return false;
  for (size_t i = 0; i < first->results.count; i++)
    if (node_type(first->results.items[i], "T") != node_type(second->arguments.items[i], "T"))
      return false;
  return true;
}

// A node that runs once the first `end_count` ends have.
static Node *barrier_after(Composer *composer, size_t end_count) {
  Graph *graph = composer->graph;
  if (composer->awaited_ends == end_count) return composer->barrier;
  Node *barrier = node_add(graph, (NodeSpec){.op = STR("NoOp"), .body = composer->whole});
  if (composer->barrier) node_add_control_input(graph, barrier, composer->barrier);
  while (composer->awaited_ends < end_count)
    node_add_control_input(graph, barrier, composer->ends.items[composer->awaited_ends++]);
  return composer->barrier = barrier;
}

static void order_effects(Composer *composer, size_t first_node, size_t earlier_ends) {
  const NodeList *nodes = &composer->whole->nodes;
  Context *context = composer->graph->context;
  for (size_t i = first_node, end = nodes->count; i < end && keep_going(context); i++) {
    Node *node = nodes->items[i];
    if (!node_effect(composer->effects, node, EFFECT_ANY)) continue;
    if (earlier_ends)
      node_add_control_input(composer->graph, node, barrier_after(composer, earlier_ends));
    vec_push(context, &composer->ends, node);
  }
}

static bool gather_arguments(Composer *composer, const Body *part) {
  Graph *graph = composer->graph;
  ValueList spare = composer->arguments;
  composer->arguments = composer->results;
  composer->results = spare;
  for (size_t i = composer->arguments.count; i < part->arguments.count; i++)
    vec_push(graph->context, &composer->arguments,
             function_add_argument_like(graph, composer->whole, part->arguments.items[i]));
  composer->results.count = 0;
  for (size_t i = 0; i < part->results.count; i++)
    vec_push(graph->context, &composer->results, (Value){0});
  return !failed(graph->context);
}

static void append(Composer *composer, const Body *part) {
  Graph *graph = composer->graph;
  if (!gather_arguments(composer, part)) return;
  char prefix[32];
  (void)snprintf(prefix, sizeof prefix, "part_%zu/", ++composer->part_count);
  size_t first_node = composer->whole->nodes.count, earlier_ends = composer->ends.count;
  if (!function_copy_into(graph, composer->whole, part, str_from(prefix), composer->arguments.items,
                          composer->results.items, &composer->ends))
    return;
  for (size_t i = earlier_ends; i < composer->ends.count; i++)
    function_add_control_result(graph, composer->whole, composer->ends.items[i]);
  for (size_t i = 0; i < composer->results.count; i++)
    if (!node_is_pseudo(composer->results.items[i].node))
      vec_push(graph->context, &composer->ends, composer->results.items[i].node);
  order_effects(composer, first_node, earlier_ends);
}

static void add_results(Composer *composer, const Value *values, const Body *part) {
  for (size_t i = 0; i < part->results.count && !failed(composer->graph->context); i++)
    function_add_result(composer->graph, composer->whole, part->results.items[i]->name, values[i]);
}

// `is_needed` goes by the ids of the function's nodes, which all follow its header's.
static void mark_needed(bool *is_needed, NodeList *pending, Node *node) {
  Context *context = node_context(node);
  uint32_t first_id = node->body->header->id;
  vec_push(context, pending, node);
  while (pending->count && keep_going(context)) {
    node = vec_pop(pending);
    if (is_needed[node->id - first_id]) continue;
    is_needed[node->id - first_id] = true;
    for (uint32_t i = 0; i < node_edge_count(node); i++)
      vec_push(context, pending, node->inputs[i].producer);
  }
}

// tf.data does not run a stateless function at all if it only passes on its arguments, through
// Identity nodes or none.
static void make_it_run(Graph *graph, Body *function) {
  Node *result = function->results.items[0];
  Node *hold = node_add(graph, (NodeSpec){.op = STR("IdentityN"), INPUTS(node_input(result, 0))});
  node_set_input(graph, result, 0, node_output(hold, 0));
}

// TensorFlow prunes what no result needs, and with it the errors that ignore_errors goes by.
static void keep_unused_ends(Composer *composer) {
  Graph *graph = composer->graph;
  Body *whole = composer->whole;
  bool *is_needed = mem_zeroed(graph->context, graph->node_count - whole->header->id, sizeof(bool));
  if (!is_needed) return;
  NodeList pending = {0};
  bool has_unused = false;
  for (size_t i = 0; i < whole->results.count; i++)
    mark_needed(is_needed, &pending, whole->results.items[i]);
  for (size_t i = composer->ends.count; i-- > 0;) {
    Node *end = composer->ends.items[i];
    if (is_needed[end->id - whole->header->id]) continue;
    function_add_control_result(graph, whole, end);
    mark_needed(is_needed, &pending, end);
    has_unused = true;
  }
  if (has_unused && whole->results.count) make_it_run(graph, whole);
  vec_free(graph->context, &pending);
  mem_free(graph->context, is_needed);
}

static bool check_parts(Body *const *parts, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (!function_check_movable(parts[i])) return false;
    if (i > 0 && !function_feeds(parts[i - 1], parts[i]))
      return fail(parts[i]->graph->context, STATUS_DECLINED,
                  "the results of function %s do not fit the first arguments of %s",
                  QUOTED(parts[i - 1]->name), QUOTED(parts[i]->name));
  }
  return true;
}

static Body *compose(Effects *effects, Body *const *parts, size_t count, bool keeps_last_input) {
  Graph *graph = effects->graph;
  Context *context = graph->context;
  if (failed(context) || !check_parts(parts, count)) return NULL;
  Composer composer = {graph, effects, .whole = function_add_like(graph, parts[0], "_fused")};
  for (size_t i = 0; i < count && keep_going(context); i++) append(&composer, parts[i]);
  if (keeps_last_input) add_results(&composer, composer.arguments.items, parts[count - 2]);
  add_results(&composer, composer.results.items, parts[count - 1]);
  if (!failed(context)) keep_unused_ends(&composer);
  vec_free(context, &composer.arguments);
  vec_free(context, &composer.results);
  vec_free(context, &composer.ends);
  return failed(context) ? NULL : composer.whole;
}

Body *functions_compose(Effects *effects, Body *const *functions, size_t count) {
  return compose(effects, functions, count, false);
}

Body *function_compose_and_keep(Effects *effects, Body *function, Body *predicate) {
  return compose(effects, (Body *[]){function, predicate}, 2, true);
}
