// Reads a collective's keys, tensor and orderings off its node.
#include "collectives/tracer.h"
#include "shapes/shapes.h"

enum { KEY_INPUT_COUNT = 3 }; // Generation 2 takes group_size, group_key and instance_key.

static Fact input_fact(const Tracer *tracer, const Node *node, size_t index) {
  return fact_of(tracer, node_input(node, index));
}

static int64_t attr_key(const Node *node, const char *name) {
  int64_t key = node_int(node, name, KEY_UNKNOWN);
  return key >= INT32_MIN && key <= INT32_MAX ? key : KEY_UNKNOWN;
}

static void read_communicator(Tracer *tracer, Collective *found) {
  Fact communicator = input_fact(tracer, found->node, 1);
  Value subgroups = input_fact(tracer, found->node, 2).origin;
  found->instance_key = KEY_IN_TURN;
  if (communicator.kind != FACT_COMMUNICATOR) return;
  const Collective *initializer = &tracer->job->collectives.items[communicator.number];
  found->group_key = initializer->group_key;
  found->group_size = initializer->group_size;
  if (subgroups.node && shape_element_count(value_shape(subgroups)) > 0)
    found->instance_key = KEY_UNKNOWN;
}

static void read_group_key(Tracer *tracer, Collective *found, size_t input) {
  Fact key = input_fact(tracer, found->node, input);
  found->group_key = fact_integer(tracer, key);
  found->has_no_group = key.kind == FACT_NO_GROUP;
}

static void read_keys(Tracer *tracer, Collective *found) {
  Node *node = found->node;
  if (found->op->generation == 1) {
    found->group_size = attr_key(node, "group_size");
    found->group_key = attr_key(node, "group_key");
    found->instance_key = attr_key(node, "instance_key");
  } else if (found->op->generation == 2) {
    size_t first = found->op->receives ? 0 : 1;
    found->group_size = fact_integer(tracer, input_fact(tracer, node, first));
    read_group_key(tracer, found, first + 1);
    found->instance_key = fact_integer(tracer, input_fact(tracer, node, first + 2));
  } else if (found->op->kind == COLLECTIVE_INITIALIZE) {
    read_group_key(tracer, found, 0);
    found->rank = fact_integer(tracer, input_fact(tracer, node, 1));
    found->group_size = fact_integer(tracer, input_fact(tracer, node, 2));
    found->instance_key = KEY_OF_INITIALIZER;
  } else {
    read_communicator(tracer, found);
  }
}

static Shape received_shape(Tracer *tracer, const Collective *found) {
  Value dims = found->op->generation == 2 ? input_fact(tracer, found->node, KEY_INPUT_COUNT).origin
                                          : (Value){0};
  size_t rank;
  const int64_t *known = dims.node ? value_known_ints(dims, &rank) : NULL;
  if (known && rank <= MAX_RANK) return (Shape){(int)rank, known};
  return value_shape(node_output(found->node, 0));
}

// The graph of a tf.function does not hold its variables, so only `_output_shapes` tells the shapes
// that follow from them. A pass must not rely on that, as another tool may have left it stale.
static Shape with_recorded_sizes(Tracer *tracer, Value value, Shape inferred) {
  if (tracer->scope != TRACE_FROM_MAIN || shape_element_count(inferred) >= 0) return inferred;
  Attr attr = attr_item(node_own_attr(value.node, STR("_output_shapes")), (size_t)value.port);
  Shape recorded;
  bool is_better = attr_is(attr, ATTR_SHAPE) &&
                   attr_to_shape(&tracer->job->arena, &recorded, attr) &&
                   shape_element_count(recorded) >= 0;
  return is_better ? recorded : inferred;
}

// A function may declare less about an argument than this caller knows.
static Shape given_shape(Tracer *tracer, const Collective *found) {
  Value input = node_input(found->node, 0);
  if (!input.node) return SHAPE_UNKNOWN;
  Shape shape =
      with_recorded_sizes(tracer, input, value_shape(best_shaped(input, fact_of(tracer, input))));
  if (shape.rank == RANK_UNKNOWN && found->op->kind == COLLECTIVE_BROADCAST)
    return value_shape(node_output(found->node, 0));
  return shape;
}

static MapEntry *entry_for(Tracer *tracer, Map *map, Str key) {
  MapEntry *entry = map_find(map, key);
  if (entry) return entry;
  key = arena_copy(&tracer->arena, key);
  return key.data ? map_entry(tracer->context, map, key) : NULL;
}

// Where the collective that last took this token on this device is noted, as its position plus one.
static MapEntry *token_holder(Tracer *tracer, Fact token, Placement at) {
  uint32_t key[] = {token.origin.node->id, (uint32_t)token.origin.port, token.origin_call,
                    at.task ? at.task : 1, at.index ? at.index : 1};
  return entry_for(tracer, &tracer->token_holders, RAW_BYTES(key));
}

static bool has_token(const Collective *found) {
  return found->op->generation == 2 && found->op->kind != COLLECTIVE_BROADCAST &&
         found->node->input_count > 1 + KEY_INPUT_COUNT;
}

// A strategy may have two tokens on a device, but has one counter there for each group.
static uint32_t take_turn(Tracer *tracer, const Collective *found, Placement at) {
  if (!has_token(found) || found->instance_key != KEY_UNKNOWN || found->group_key == KEY_UNKNOWN)
    return 0;
  uint32_t key[] = {(uint32_t)found->group_key, at.task ? at.task : 1, at.index ? at.index : 1};
  MapEntry *count = entry_for(tracer, &tracer->turn_counts, RAW_BYTES(key));
  return count ? (uint32_t)++count->number : 0;
}

// Collectives that share a token run in the order in which they are written.
static uint32_t take_tokens(Tracer *tracer, const Collective *found, Placement at) {
  if (!has_token(found)) return 0;
  Job *job = tracer->job;
  uint32_t self = (uint32_t)job->collectives.count, wait = 0;
  for (size_t i = 1 + KEY_INPUT_COUNT; i < found->node->input_count; i++) {
    Fact token = input_fact(tracer, found->node, i);
    MapEntry *holder = token.origin.node ? token_holder(tracer, token, at) : NULL;
    if (!holder) continue;
    uint32_t previous = (uint32_t)holder->number - 1;
    holder->number = self + 1;
    if (previous == NO_COLLECTIVE || previous == self) continue;
    const Collective *before = &job->collectives.items[previous];
    if (before->branch && found->branch && before->branch != found->branch) continue;
    wait = wait_for_both(job, wait, before->wait);
    (void)vec_push(job->context, &job->links, (Link){self, previous, WAIT_TOKEN, 0});
  }
  return wait;
}

void record_collective(Tracer *tracer, Node *node, const CollectiveOp *op) {
  Job *job = tracer->job;
  const Frame *frame = &vec_last(&tracer->frames);
  Slot *slot = &tracer->slots[node->id];
  Placement at = placement_within(frame->placement, node_device(node));
  Collective found = {
      .node = node,
      .op = op,
      .group_key = KEY_UNKNOWN,
      .group_size = KEY_UNKNOWN,
      .rank = KEY_UNKNOWN,
      .shape = SHAPE_SCALAR,
      .dtype = node_type(node, "T"),
      .call = frame->call,
      .branch = slot->guards ? ++job->branch_count : frame->branch,
      .repeats = frame->repeats,
      .is_guarded = slot->guards > 0,
  };
  read_keys(tracer, &found);
  found.turn = take_turn(tracer, &found, at);
  if (frame->is_skipped) return;
  if (op->kind == COLLECTIVE_REDUCE || op->kind == COLLECTIVE_REDUCE_SCATTER) {
    found.merge_op = node_string(node, op->generation == 3 ? "reduction" : "merge_op");
    found.divides = str_is(node_string(node, "final_op"), "Div");
  }
  if (op->kind != COLLECTIVE_INITIALIZE)
    found.shape = op->receives ? received_shape(tracer, &found) : given_shape(tracer, &found);

  size_t position = job->collectives.count;
  Wait finish = {slot->wait, take_tokens(tracer, &found, at), (uint32_t)position + 1};
  found.wait = (uint32_t)job->waits.count;
  if (!vec_push(job->context, &job->waits, finish) ||
      !vec_push(job->context, &job->collectives, found) ||
      !vec_push(job->context, &tracer->placements, at))
    return;
  slot->wait = found.wait;

  Fact *communicator = op->kind == COLLECTIVE_INITIALIZE ? open_outputs(tracer, node, 1) : NULL;
  if (!communicator) return;
  communicator->kind = FACT_COMMUNICATOR;
  communicator->number = (int64_t)position;
}

// `wait_for` names no group. It means the waiter's own device where that runs the instance.
typedef struct {
  int64_t instance_key, participant;
} ListedKey;

enum { ANY_PARTICIPANT = -1 };

static bool index_instances(Tracer *tracer, Map *instances, size_t first) {
  Job *job = tracer->job;
  for (size_t i = job->collectives.count; i-- > first && keep_going(job->context);) {
    Collective *found = &job->collectives.items[i];
    ListedKey *keys = ARENA_NEW(&tracer->arena, ListedKey, 2);
    if (!keys) return false;
    keys[0] = (ListedKey){found->instance_key, found->participant};
    keys[1] = (ListedKey){found->instance_key, ANY_PARTICIPANT};
    map_put(job->context, instances, RAW_BYTES(keys[0]), found);
    map_put(job->context, instances, RAW_BYTES(keys[1]), found);
  }
  return !failed(job->context);
}

static uint32_t find_listed(const Job *job, const Map *instances, ListedKey key) {
  const Collective *found = map_get(instances, RAW_BYTES(key));
  key.participant = ANY_PARTICIPANT;
  if (!found) found = map_get(instances, RAW_BYTES(key));
  return found ? (uint32_t)(found - job->collectives.items) : NO_COLLECTIVE;
}

bool link_listed_waits(Tracer *tracer) {
  Job *job = tracer->job;
  size_t first = job->collectives.count - tracer->placements.count;
  Map instances = {0};
  for (size_t i = first; i < job->collectives.count && keep_going(job->context); i++) {
    const Collective *waiter = &job->collectives.items[i];
    if (waiter->op->generation != 1) continue;
    Attr listed = node_own_attr(waiter->node, STR("wait_for")), key;
    for (AttrItems items = attr_items(listed); attr_next(&items, &key) && key.kind == ATTR_INT;) {
      if (instances.entries.count == 0 && !index_instances(tracer, &instances, first)) break;
      uint32_t awaited =
          find_listed(job, &instances, (ListedKey){key.integer, waiter->participant});
      (void)vec_push(job->context, &job->links,
                     (Link){(uint32_t)i, awaited, WAIT_LISTED, key.integer});
    }
  }
  map_free(job->context, &instances);
  return !failed(job->context);
}
