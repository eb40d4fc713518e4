#include "data/run_ahead.h"

#include "graph/dataset_ops.h"

enum { CHANGING_STATE = EFFECT_ADVANCES_GENERATOR | EFFECT_READS_STATE | EFFECT_WRITES_STATE };

// What its consumers do with the iterators of a dataset, or of those that a function makes.
enum {
  RESTARTS = 1 << 0,   // One may follow another.
  UNFINISHED = 1 << 1, // Other stages may run before one has ended.
  RIVALLED = 1 << 2,   // Another of them may run before one has ended.
  SHARES = 1 << 3,     // Something random upstream has another consumer, which runs beside it.
};

typedef struct {
  Graph *graph;
  // A function's flags are at its header. Until the end, `race` and `shuffle` ignore the flags.
  RunAhead *nodes;
  NodeList pending;
  BodyList callees;
} Search;

static void inherit(Search *search, Node *node, RunAhead gain) {
  if (!node) return;
  RunAhead *own = &search->nodes[node->id];
  if ((gain.flags & ~own->flags) || (gain.race && !own->race) || (gain.state && !own->state) ||
      (gain.ignorer && !own->ignorer) || (gain.indexer && !own->indexer) ||
      (gain.shuffle && !own->shuffle))
    vec_push(search->graph->context, &search->pending, node);
  own->flags |= gain.flags;
  if (!own->race) own->race = gain.race;
  if (!own->state) own->state = gain.state;
  if (!own->ignorer) own->ignorer = gain.ignorer;
  if (!own->indexer) own->indexer = gain.indexer;
  if (!own->shuffle) own->shuffle = gain.shuffle;
}

static unsigned left_unfinished(unsigned flags) {
  return flags | UNFINISHED | (flags & RESTARTS ? RIVALLED : 0);
}

// enumerate() zips a dataset with a range that never ends.
static bool enumerates(const Node *zip) {
  const Node *counter = zip->input_count == 2 ? node_input(zip, 0).node : NULL;
  int64_t stop;
  return counter && node_is(counter, "RangeDataset") &&
         value_constant_int(node_input(counter, 1), &stop) && stop == INT64_MAX;
}

static unsigned flags_of_input(const Node *node, DatasetOp op, unsigned flags, uint32_t index) {
  switch (op.kind) {
  case STAGE_NONE:
  case STAGE_CONCATENATE: return flags;
  case STAGE_REPEAT:
  case STAGE_SHUFFLE_AND_REPEAT: return flags | RESTARTS;
  case STAGE_DIRECTED_INTERLEAVE:
  case STAGE_TAKE:
  case STAGE_TAKE_WHILE: return left_unfinished(flags);
  case STAGE_ZIP: return enumerates(node) ? flags : left_unfinished(flags);
  default: break;
  }
  if (dataset_op_has(op, DATASET_SOURCE | DATASET_MERGES)) return left_unfinished(flags);
  // A dataset among the other inputs is captured, and a function may do anything with it.
  return index == 0 ? flags : left_unfinished(flags | RESTARTS);
}

static unsigned flags_of_callee(DatasetOp op, unsigned flags) {
  if (!dataset_op_gives_dataset(op)) return flags;
  return op.kind == STAGE_FLAT_MAP ? flags | RESTARTS : left_unfinished(flags | RESTARTS);
}

static bool has_two_consumers(const Node *node) {
  size_t count = 0;
  EACH_USE (use, node)
    if (use->port != PORT_CONTROL && node_gives_dataset(use->consumer) && ++count == 2) return true;
  return false;
}

static void flow_upstream(Search *search, Node *node) {
  RunAhead *own = &search->nodes[node->id];
  if (node->flags & NODE_HEADER) {
    for (size_t i = 0; i < node->body->results.count; i++)
      inherit(search, node_input(node->body->results.items[i], 0).node, *own);
    return;
  }
  if (has_two_consumers(node)) own->flags |= RESTARTS | (own->flags & UNFINISHED ? RIVALLED : 0);
  DatasetOp op = dataset_op_of(node);
  RunAhead gain = {.ignorer = op.kind == STAGE_IGNORE_ERRORS ? node : own->ignorer,
                   .indexer = op.kind == STAGE_GLOBAL_SHUFFLE ? node : own->indexer};
  for (uint32_t i = 0; i < node->input_count; i++) {
    gain.flags = flags_of_input(node, op, own->flags, i);
    inherit(search, node_input(node, i).node, gain);
  }
  gain.flags = flags_of_callee(op, own->flags);
  search->callees.count = 0;
  node_callees(node, &search->callees);
  for (size_t i = 0; i < search->callees.count; i++)
    inherit(search, search->callees.items[i]->header, gain);
}

// Whether the consumer may start this input on the way to an element other than its first.
static bool starts_late(const Node *consumer, const Node *input) {
  DatasetOp op = dataset_op_of(consumer);
  switch (op.kind) {
  case STAGE_NONE:
  case STAGE_DIRECTED_INTERLEAVE:
  case STAGE_ZIP: return false;
  case STAGE_CONCATENATE:
  case STAGE_REPEAT:
  case STAGE_SHUFFLE_AND_REPEAT: return true;
  default: return dataset_op_has(op, DATASET_SOURCE) || node_input(consumer, 0).node != input;
  }
}

static void flow_downstream(Search *search, Node *node) {
  const RunAhead *own = &search->nodes[node->id];
  RunAhead gain = {.state = own->state, .shuffle = own->shuffle, .flags = own->flags & SHARES};
  if ((own->race || own->shuffle) && (own->flags & RIVALLED) && has_two_consumers(node))
    gain.flags |= SHARES;
  EACH_USE (use, node) {
    if (use->port == PORT_CONTROL) continue;
    gain.race = own->race;
    if (!gain.race && own->shuffle && starts_late(use->consumer, node)) gain.race = own->shuffle;
    inherit(search, use->consumer, gain);
  }
}

// A serialized pipeline gives each stage a nameless copy of a variable: one node fills it, and an
// Identity hands it to the stage.
static bool is_private_copy(Value handle) {
  static const char nameless[] = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  if (!node_is(handle.node, "Identity") || !node_sole_consumer(handle.node)) return false;
  const Node *variable = node_input(handle.node, 0).node;
  if (!variable || !str_is(node_string(variable, "shared_name"), nameless)) return false;
  size_t use_count = 0;
  EACH_USE (use, variable)
    if (++use_count > 2) return false;
  const Node *filler = handle.node->control_count == 1 ? node_control_input(handle.node, 0) : NULL;
  return filler && node_is(filler, "AssignVariableOp") && node_input(filler, 0).node == variable;
}

static bool has_only_private_copies(const Node *stage) {
  bool has_copy = false;
  for (uint32_t i = 0; i < stage->input_count; i++) {
    Value input = node_input(stage, i);
    if (!input.node || value_dtype(input) != DT_RESOURCE) continue;
    if (!is_private_copy(input)) return false;
    has_copy = true;
  }
  return has_copy;
}

static RunAhead own_effects(Effects *effects, const Node *stage) {
  unsigned state = CHANGING_STATE & ~(has_only_private_copies(stage) ? EFFECT_READS_STATE : 0);
  const Node *shuffle = dataset_reseeds(stage) ? stage : NULL;
  bool has_epochs = dataset_op_of(stage).kind == STAGE_SHUFFLE_AND_REPEAT;
  return (RunAhead){.race = has_epochs ? shuffle : callee_effect(effects, stage, EFFECT_RANDOM),
                    .state = callee_effect(effects, stage, state),
                    .shuffle = shuffle};
}

static void drop_harmless_causes(RunAhead *own) {
  bool has_rival = (own->flags & RIVALLED) || ((own->flags & SHARES) && (own->flags & UNFINISHED));
  if (!has_rival) own->race = NULL;
  if (!(own->flags & RESTARTS)) own->shuffle = NULL;
}

// A node gains each flag once, so it is visited only a few times.
static void settle(Search *search, void (*flow)(Search *, Node *)) {
  while (search->pending.count && keep_going(search->graph->context))
    flow(search, vec_pop(&search->pending));
}

const RunAhead *run_ahead_study(Arena *arena, Effects *effects) {
  Graph *graph = effects->graph;
  Context *context = graph->context;
  Search search = {graph, .nodes = ARENA_NEW(arena, RunAhead, graph->node_count)};
  NodeList stages = {0};
  EACH_BODY (body, graph)
    EACH_NODE (node, body)
      if (keep_going(context) && node_gives_dataset(node)) vec_push(context, &stages, node);

  for (size_t i = 0; i < stages.count; i++) vec_push(context, &search.pending, stages.items[i]);
  settle(&search, flow_upstream);
  for (size_t i = 0; i < stages.count && keep_going(context); i++)
    inherit(&search, stages.items[i], own_effects(effects, stages.items[i]));
  settle(&search, flow_downstream);
  for (uint32_t id = 0; id < graph->node_count && !failed(context); id++)
    drop_harmless_causes(&search.nodes[id]);

  vec_free(context, &stages);
  vec_free(context, &search.pending);
  vec_free(context, &search.callees);
  return failed(context) ? NULL : search.nodes;
}
