#include "passes/tf_data/races.h"

#include "analysis/dataset_ops.h"

// What holds for the iterators of a dataset, or of those that a function makes.
enum {
  // From its consumers.
  RESTARTS = 1 << 0,   // One may follow another.
  UNFINISHED = 1 << 1, // Other stages may run before one has ended.
  RIVALLED = 1 << 2,   // Another of them may run before one has ended.
  // From its inputs.
  SHARES_FUNCTION = 1 << 3, // It draws in a function that another stage runs too.
};

typedef struct {
  Graph *graph;
  uint8_t *flags;     // By Node.id. A function's are at its header.
  const Node **draws; // By Node.id: a random op that runs for its elements.
  NodeList pending;
  BodyList callees;
} Search;

static bool is_stage(const Node *node) {
  return dataset_op_gives_dataset(dataset_op_of(node));
}

static void raise_flags(Search *search, Node *node, unsigned flags) {
  if (!node || (search->flags[node->id] & flags) == flags) return;
  search->flags[node->id] |= flags;
  vec_push(search->graph->context, &search->pending, node);
}

static unsigned left_unfinished(unsigned flags) {
  return flags | UNFINISHED | (flags & RESTARTS ? RIVALLED : 0);
}

static unsigned flags_of_input(DatasetOp op, unsigned flags, uint32_t index) {
  switch (op.kind) {
  case STAGE_NONE:
  case STAGE_CONCATENATE: return flags;
  case STAGE_REPEAT:
  case STAGE_SHUFFLE_AND_REPEAT: return flags | RESTARTS;
  case STAGE_DIRECTED_INTERLEAVE:
  case STAGE_TAKE:
  case STAGE_TAKE_WHILE:
  case STAGE_ZIP: return left_unfinished(flags);
  default: break;
  }
  if (dataset_op_has(op, DATASET_SOURCE | DATASET_MERGES)) return left_unfinished(flags);
  // A dataset among the other inputs is captured, and a function may do anything with it.
  return index == 0 ? flags : left_unfinished(RESTARTS);
}

static unsigned flags_of_callee(DatasetOp op, unsigned flags) {
  if (!dataset_op_gives_dataset(op)) return flags;
  return op.kind == STAGE_FLAT_MAP ? flags | RESTARTS : left_unfinished(RESTARTS);
}

static bool has_two_consumers(const Node *node) {
  size_t count = 0;
  EACH_USE (use, node)
    if (use->port != PORT_CONTROL && is_stage(use->consumer) && ++count == 2) return true;
  return false;
}

static void flow_upstream(Search *search, Node *node) {
  uint8_t *flags = &search->flags[node->id];
  if (node->flags & NODE_HEADER) {
    for (size_t i = 0; i < node->body->results.count; i++)
      raise_flags(search, node_input(node->body->results.items[i], 0).node, *flags);
    return;
  }
  if (has_two_consumers(node)) *flags |= RESTARTS | (*flags & UNFINISHED ? RIVALLED : 0);
  DatasetOp op = dataset_op_of(node);
  for (uint32_t i = 0; i < node->input_count; i++)
    raise_flags(search, node_input(node, i).node, flags_of_input(op, *flags, i));
  search->callees.count = 0;
  node_callees(node, &search->callees);
  for (size_t i = 0; i < search->callees.count; i++)
    raise_flags(search, search->callees.items[i]->header, flags_of_callee(op, *flags));
}

static void mark_drawing(Search *search, Node *node, const Node *cause, unsigned shares) {
  if (!search->draws[node->id]) {
    search->draws[node->id] = cause;
    vec_push(search->graph->context, &search->pending, node);
  }
  raise_flags(search, node, shares);
}

static void flow_downstream(Search *search, Node *node) {
  unsigned shares = search->flags[node->id] & SHARES_FUNCTION;
  EACH_USE (use, node)
    if (use->port != PORT_CONTROL)
      mark_drawing(search, use->consumer, search->draws[node->id], shares);
}

static void find_own_draws(Search *search, Effects *effects, const CallGraph *calls, Node *stage) {
  search->callees.count = 0;
  node_callees(stage, &search->callees);
  for (size_t i = 0; i < search->callees.count; i++) {
    const Body *function = search->callees.items[i];
    const Node *cause = function_effect(effects, function, EFFECT_RANDOM);
    if (cause)
      mark_drawing(search, stage, cause,
                   call_graph_uses(calls, function) > 1 ? SHARES_FUNCTION : 0);
  }
}

// A node gains each flag once, so it is visited only a few times.
static void settle(Search *search, void (*flow)(Search *, Node *)) {
  while (search->pending.count && keep_going(search->graph->context))
    flow(search, vec_pop(&search->pending));
}

static bool is_racing(unsigned flags) {
  return (flags & RIVALLED) || ((flags & UNFINISHED) && (flags & SHARES_FUNCTION));
}

const Node **races_find(Arena *arena, Effects *effects, const CallGraph *calls) {
  Graph *graph = effects->graph;
  Context *context = graph->context;
  Search search = {graph, ARENA_NEW(arena, uint8_t, graph->node_count),
                   .draws = ARENA_NEW(arena, const Node *, graph->node_count)};
  NodeList stages = {0};
  EACH_BODY (body, graph)
    EACH_NODE (node, body)
      if (keep_going(context) && is_stage(node)) vec_push(context, &stages, node);

  for (size_t i = 0; i < stages.count; i++) vec_push(context, &search.pending, stages.items[i]);
  settle(&search, flow_upstream);
  for (size_t i = 0; i < stages.count && keep_going(context); i++)
    find_own_draws(&search, effects, calls, stages.items[i]);
  settle(&search, flow_downstream);
  for (uint32_t id = 0; id < graph->node_count && !failed(context); id++)
    if (!is_racing(search.flags[id])) search.draws[id] = NULL;

  vec_free(context, &stages);
  vec_free(context, &search.pending);
  vec_free(context, &search.callees);
  return failed(context) ? NULL : search.draws;
}
