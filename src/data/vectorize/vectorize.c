#include "data/vectorize/vectorize.h"

#include "data/vectorize/batched_copy.h"
#include "graph/build.h"
#include "graph/replace.h"
#include "graph/transaction.h"
#include "graph/verify.h"
#include "model/inline.h"
#include "rewrite/functions/parts.h"
#include "rewrite/functions/split.h"
#include "shapes/shapes.h"

// Calls that nest can multiply a small file. Past this many copied nodes, a call stays one.
enum { MOST_INLINED_NODES = 200000 };

// Preparing a draft of the function

static void declare_shape(Node *argument, Attr shape, Arena *arena) {
  if (!failed(arena->context))
    node_set_attr(argument->body->graph, argument, STR("_output_shapes"),
                  attr_list(arena, &shape, 1));
}

static void inline_calls(Vectorizer *vectorizer, Body *draft) {
  Graph *graph = draft->graph;
  while (vectorizer->has_state.count < graph->bodies.count && !failed(graph->context))
    vec_push(graph->context, &vectorizer->has_state, true);
  EACH_NODE (node, draft) {
    const Body *callee = keep_going(graph->context) ? node_call_target(node) : NULL;
    if (!callee || function_effect(vectorizer->effects, callee, vectorizer->obstacles)) continue;
    vectorizer->inlined_node_count += callee->nodes.count;
    if (vectorizer->inlined_node_count <= MOST_INLINED_NODES && call_can_be_opened(node))
      inline_call(graph, node, vectorizer->has_state.items);
  }
}

// A shape that is known is the same for each element. Its input must still be computed, in case
// that fails.
static void fold_shape(Node *node, Arena *arena) {
  Graph *graph = node->body->graph;
  Value value = node_output(node, 0);
  Node *input = node_input(node, 0).node;
  size_t count;
  const int64_t *items = value_known_ints(value, &count);
  Tensor tensor;
  void *data = items ? tensor_new(arena, &tensor, value_dtype(value), value_shape(value)) : NULL;
  if (!data) return;
  for (size_t i = 0; i < count; i++) element_set_int(data, tensor.dtype, (int64_t)i, items[i]);
  if (!node_is_pseudo(input) && node_sole_consumer(input))
    function_add_control_result(graph, node->body, input);
  value_move_uses(graph, value, constant_add(graph, (NodeSpec){.beside = node}, &tensor));
  node_remove(graph, node);
}

static void decline_cycle(void *data, const Node *node, Fault fault, const char *text) {
  (void)data, (void)fault;
  node_fail(node, STATUS_DECLINED, "%s", text);
}

static Body *make_draft(Vectorizer *vectorizer, const Body *function, Attr shapes, Arena *arena) {
  Graph *graph = function->graph;
  Body *draft = function_clone(graph, function, (Str){0});
  if (!draft) return NULL;
  node_remove_attr(graph, draft->header, STR("_input_shapes"));
  AttrItems list = attr_items(shapes);
  Attr shape;
  for (size_t i = 0; attr_next(&list, &shape); i++)
    declare_shape(draft->arguments.items[i], shape, arena);
  inline_calls(vectorizer, draft);
  if (!failed(graph->context)) body_find_cycles(draft, decline_cycle, NULL);
  EACH_NODE (node, draft)
    if (keep_going(graph->context) && node_has_trait(node, TRAIT_READS_SHAPE) &&
        node->input_count == 1 && !node_has_trait(node, TRAIT_ELEMENTWISE))
      fold_shape(node, arena);
  return failed(graph->context) ? NULL : draft;
}

// Splitting it

// The partition is then that of the second half. Returns the first.
static Body *split_off_start(Partition *partition, Arena *arena) {
  const Body *whole = partition->function;
  Graph *graph = whole->graph;
  NodeList staying = {0};
  EACH_NODE (node, whole)
    if (placement_of(partition, node)->stays) vec_push(graph->context, &staying, node);
  Halves halves = {0};
  function_split(graph, whole, &staying, whole->arguments.count - partition->element_size, &halves);
  vec_free(graph->context, &staying);
  if (failed(graph->context)) return NULL;
  const NodeList *passed = &halves.first->results;
  for (size_t i = 0; i < passed->count; i++)
    declare_shape(halves.second->arguments.items[i],
                  attr_shape(arena, value_shape(node_input(passed->items[i], 0))), arena);
  *partition =
      (Partition){partition->effects, partition->obstacles, partition->most_per_value,
                  halves.second,      passed->count,        .first_id = partition->first_id};
  partition_find(partition, arena);
  return halves.first;
}

static bool shrinks_elements(const Partition *partition) {
  const Body *function = partition->function;
  double growth = 0;
  for (size_t i = 0; i < function->results.count; i++)
    growth += (double)shape_element_count(value_shape(node_input(function->results.items[i], 0)));
  for (size_t i = 0; i < partition->element_size; i++)
    growth -=
        (double)shape_element_count(value_shape(node_output(function->arguments.items[i], 0)));
  return growth < 0;
}

static Vectorized try_to_vectorize(Vectorizer *vectorizer, const Body *function, Attr shapes,
                                   Arena *arena) {
  Graph *graph = function->graph;
  Partition partition = {vectorizer->effects, vectorizer->obstacles, vectorizer->most_per_value,
                         .element_size = attr_count(shapes), .first_id = graph->node_count};
  Body *draft = make_draft(vectorizer, function, shapes, arena);
  partition.function = draft;
  Vectorized result = {0};
  if (!draft || !partition_find(&partition, arena)) return result;
  bool is_whole = partition_is_whole(&partition);
  if (!is_whole && partition.saves_work) result.per_element = split_off_start(&partition, arena);
  if (failed(graph->context) || partition.staying_count || !(is_whole || partition.saves_work))
    return result;
  result.shrinks = shrinks_elements(&partition);
  result.per_batch = batched_copy(&partition, function, arena);
  result.may_fail = partition.may_fail;
  if (!is_whole) function_remove(graph, (Body *)partition.function);
  function_remove(graph, draft);
  return result;
}

Vectorized vectorize(Vectorizer *vectorizer, const Body *function, Attr shapes) {
  Graph *graph = function->graph;
  Arena arena = {.context = graph->context};
  Transaction attempt = graph_begin(graph);
  Vectorized result = try_to_vectorize(vectorizer, function, shapes, &arena);
  arena_free(&arena);
  if (!result.per_batch)
    graph_rollback(graph, attempt);
  else if (graph_merge(graph, attempt))
    return result;
  if (graph->context->status == STATUS_DECLINED) clear_error(graph->context);
  return (Vectorized){0};
}
