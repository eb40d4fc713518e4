#include "model/declared_shapes.h"

#include "graph/call_graph.h"
#include "graph/edit.h"

// Without `is_chosen`, every shape in the list is overwritten.
static bool overwrite(Graph *graph, Node *node, Str name, const bool *is_chosen, size_t count,
                      Shape shape) {
  Attr list = node_own_attr(node, name);
  if (list.kind != ATTR_SHAPE || !list.is_list) return !failed(graph->context);
  Arena arena = {.context = graph->context};
  size_t length = attr_count(list);
  Attr *shapes = ARENA_NEW(&arena, Attr, length + 1), replacement = attr_shape(&arena, shape);
  AttrItems items = attr_items(list);
  for (size_t i = 0; shapes && attr_next(&items, &shapes[i]); i++)
    if (!is_chosen || (i < count && is_chosen[i])) shapes[i] = replacement;
  if (!failed(graph->context)) node_set_attr(graph, node, name, attr_list(&arena, shapes, length));
  arena_free(&arena);
  return !failed(graph->context);
}

bool forget_output_shapes(Graph *graph, Node *node, const bool *is_stale, size_t count) {
  if (node_first_argument(node) >= 0)
    overwrite(graph, node, STR("output_shapes"), is_stale, count, SHAPE_UNKNOWN);
  if (count == 1 && is_stale[0]) return node_remove_attr(graph, node, STR("_output_shapes"));
  return overwrite(graph, node, STR("_output_shapes"), is_stale, count, SHAPE_UNKNOWN);
}

bool declare_argument_shapes(Graph *graph, Body *function, const bool *is_chosen, Shape shape) {
  Arena arena = {.context = graph->context};
  Attr declared =
      shape.rank < 0 ? (Attr){0} : attr_list(&arena, (Attr[]){attr_shape(&arena, shape)}, 1);
  for (size_t i = 0; i < function->arguments.count; i++)
    if (is_chosen[i])
      node_set_attr(graph, function->arguments.items[i], STR("_output_shapes"), declared);
  arena_free(&arena);
  return overwrite(graph, function->header, STR("_input_shapes"), is_chosen,
                   function->arguments.count, shape);
}

typedef struct {
  Context *context;
  bool *is_marked;
  NodeList pending;
  BodyList callees;
} Spread;

static void reach(Spread *spread, Node *node) {
  if (spread->is_marked[node->id]) return;
  spread->is_marked[node->id] = vec_push(spread->context, &spread->pending, node);
}

// A loop's round may pass a shape from one argument to any other, and other ops, such as those of
// datasets, have their own ways with arguments.
static void reach_arguments(Spread *spread, const Edge *use) {
  const Node *user = use->consumer;
  bool is_exact = node_first_argument(user) >= 0 && !node_is_loop(user);
  if (!is_exact && spread->is_marked[user->id]) return;
  int64_t position = (int64_t)edge_index(use) - node_first_argument(user);
  for (node_callees(user, &spread->callees); spread->callees.count;) {
    const NodeList *arguments = &vec_pop(&spread->callees)->arguments;
    for (size_t i = 0; !is_exact && i < arguments->count; i++) reach(spread, arguments->items[i]);
    if (is_exact && position >= 0 && position < (int64_t)arguments->count)
      reach(spread, arguments->items[position]);
  }
}

bool mark_dependent_shapes(Graph *graph, const NodeList *sources, bool *is_marked) {
  Spread spread = {.context = graph->context};
  spread.is_marked = is_marked;
  for (size_t i = 0; i < sources->count && !failed(graph->context); i++)
    reach(&spread, sources->items[i]);
  while (spread.pending.count && keep_going(graph->context)) {
    const Node *node = vec_pop(&spread.pending);
    EACH_USE (use, node) {
      if (use->port == PORT_CONTROL || node_is_pseudo(use->consumer)) continue;
      reach_arguments(&spread, use);
      reach(&spread, use->consumer);
    }
  }
  vec_free(graph->context, &spread.pending);
  vec_free(graph->context, &spread.callees);
  return !failed(graph->context);
}

static void forget_all_output_shapes(Graph *graph, Node *node) {
  node_remove_attr(graph, node, STR("_output_shapes"));
  // A While that declares none is taken to keep the shapes of its inputs.
  if (node_first_argument(node) >= 0)
    overwrite(graph, node, STR("output_shapes"), NULL, 0, SHAPE_UNKNOWN);
}

bool forget_marked_shapes(Graph *graph, const bool *is_marked) {
  EACH_BODY (body, graph) {
    EACH_NODE (node, body)
      if (is_marked[node->id]) forget_all_output_shapes(graph, node);
    size_t count = body->arguments.count;
    bool *is_stale = count ? mem_zeroed(graph->context, count, sizeof *is_stale) : NULL;
    for (size_t i = 0; is_stale && i < count; i++)
      is_stale[i] = is_marked[body->arguments.items[i]->id];
    if (is_stale) declare_argument_shapes(graph, body, is_stale, SHAPE_UNKNOWN);
    mem_free(graph->context, is_stale);
  }
  return !failed(graph->context);
}
