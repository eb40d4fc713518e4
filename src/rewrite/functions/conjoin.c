#include "rewrite/functions/conjoin.h"

#include "graph/build.h"
#include "rewrite/functions/parts.h"

typedef struct {
  Graph *graph;
  Body *whole;
  size_t shared_count;
  VEC(Value) inputs; // The verdict so far, and then the arguments of the present predicate.
  NodeList ends;     // The nodes that the next predicate must wait for.
  Body *refusal;     // The latest function that gives false.
} Conjunction;

bool function_is_predicate(const Body *function) {
  return function->results.count == 1 && node_type(function->results.items[0], "T") == DT_BOOL;
}

bool arguments_agree(const Body *a, const Body *b, size_t count) {
  if (a->arguments.count < count || b->arguments.count < count) return false;
  for (size_t i = 0; i < count; i++)
    if (node_type(a->arguments.items[i], "T") != node_type(b->arguments.items[i], "T"))
      return false;
  return true;
}

// A function that takes the arguments of `predicate` and gives false.
static Body *refusal_for(Conjunction *all, const Body *predicate) {
  Graph *graph = all->graph;
  size_t count = predicate->arguments.count;
  Body *refusal = all->refusal;
  if (refusal && refusal->arguments.count == count && arguments_agree(refusal, predicate, count))
    return refusal;
  refusal = function_add_like(graph, predicate, "_skipped");
  for (size_t i = 0; i < count; i++)
    function_add_argument(graph, refusal, STR("unused"),
                          node_type(predicate->arguments.items[i], "T"));
  const bool no = false;
  Tensor scalar = {.dtype = DT_BOOL, .count = 1, .stored = 1, .data = &no};
  function_add_result(graph, refusal, STR("holds"),
                      constant_add(graph, (NodeSpec){.body = refusal}, &scalar));
  return all->refusal = refusal;
}

static bool take_arguments(Conjunction *all, const Body *predicate) {
  if (all->inputs.count > 1 + all->shared_count) all->inputs.count = 1 + all->shared_count;
  for (size_t i = all->inputs.count - 1; i < predicate->arguments.count; i++)
    vec_push(all->graph->context, &all->inputs,
             function_add_argument_like(all->graph, all->whole, predicate->arguments.items[i]));
  return !failed(all->graph->context);
}

static void add_branch(Conjunction *all, const Body *predicate) {
  Graph *graph = all->graph;
  const Body *refusal = refusal_for(all, predicate);
  if (failed(graph->context)) return;
  Arena arena = {.context = graph->context};
  bool is_stateful = function_is_stateful(predicate);
  Node *branch = node_add(
      graph, (NodeSpec){.op = is_stateful ? STR("If") : STR("StatelessIf"),
                        .inputs = all->inputs.items,
                        .input_count = all->inputs.count,
                        ATTRS({STR("then_branch"), attr_func(&arena, predicate->name, NULL, 0)},
                              {STR("else_branch"), attr_func(&arena, refusal->name, NULL, 0)},
                              {STR("Tout"), attr_list(&arena, (Attr[]){attr_type(DT_BOOL)}, 1)},
                              {STR("_lower_using_switch_merge"), attr_bool(true)})});
  arena_free(&arena);
  while (all->ends.count) node_add_control_input(graph, branch, vec_pop(&all->ends));
  if (is_stateful) vec_push(graph->context, &all->ends, branch);
  all->inputs.items[0] = node_output(branch, 0);
}

Body *predicates_conjoin(Graph *graph, Body *const *predicates, size_t count, size_t shared_count) {
  Context *context = graph->context;
  Conjunction all = {graph, function_add_like(graph, predicates[0], "_fused"),
                     .shared_count = shared_count};
  vec_push(context, &all.inputs, (Value){0});
  for (size_t i = 0; i < count && keep_going(context) && take_arguments(&all, predicates[i]); i++) {
    if (i == 0)
      function_copy_into(graph, all.whole, predicates[0], STR("first/"), all.inputs.items + 1,
                         all.inputs.items, &all.ends);
    else
      add_branch(&all, predicates[i]);
    for (size_t j = 0; j < all.ends.count; j++)
      function_add_control_result(graph, all.whole, all.ends.items[j]);
  }
  if (!failed(context)) function_add_result(graph, all.whole, STR("holds"), all.inputs.items[0]);
  vec_free(context, &all.inputs);
  vec_free(context, &all.ends);
  return failed(context) ? NULL : all.whole;
}
