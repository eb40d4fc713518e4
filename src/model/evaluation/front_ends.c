// Two graphs that apply the same ops to the same inputs get the same values, whatever the ops are.
// So where a decoder or the like has no kernel, the comparison can start after it.
#include "model/evaluation/lineage.h"
#include "model/evaluation/pair.h"

#include "shapes/shapes.h"

enum { MOST_OPAQUE_NODES = 1000, MOST_SKIPPED_NODES = 16 };

// Its consumers count up to 2, and `last` is one of them.
static int count_consumers(const Lineage *side, Value value, Node **last) {
  int count = endpoint_with_value(&side->runner->outputs, value) ? 2 : 0;
  EACH_USE (use, value.node) {
    Node *consumer = use->consumer;
    if (use->port != value.port) continue;
    if (consumer->flags & NODE_RESULT) return 2;
    if (!side->is_needed[consumer->id]) continue;
    *last = consumer;
    count++;
  }
  return count;
}

static int count_open_sizes(Value value) {
  Shape shape = value_shape(value);
  int count = shape.rank < 0 ? MAX_RANK : 0;
  for (int axis = 0; axis < shape.rank; axis++) count += shape.dims[axis] < 0;
  return count;
}

// The next value, if only one node takes this one. It passes over identities.
static Value successor_of(const Lineage *side, Value value) {
  Node *consumer = NULL;
  for (int i = 0; i < MOST_SKIPPED_NODES && count_consumers(side, value, &consumer) == 1; i++) {
    if (node_output_count(consumer) != 1 || node_call_target(consumer)) break;
    value = node_output(consumer, 0);
    if (!node_has_trait(consumer, TRAIT_FORWARDS)) return value;
  }
  return (Value){0};
}

// A decoder's sizes are often open, until a Reshape or a resize that both graphs have fixes them.
static void move_to_known_sizes(Lineage *sides, Value *values) {
  Value at[] = {values[FIRST], values[SECOND]};
  for (int i = 0; i < MOST_SKIPPED_NODES && count_open_sizes(values[FIRST]) > 0; i++) {
    for (int side = FIRST; side <= SECOND; side++) at[side] = successor_of(&sides[side], at[side]);
    uint64_t hash = lineage_fingerprint(&sides[FIRST], at[FIRST]);
    if (!hash || hash != lineage_fingerprint(&sides[SECOND], at[SECOND])) return;
    if (node_has_trait(at[FIRST].node, TRAIT_RESHAPES) &&
        count_open_sizes(at[FIRST]) < count_open_sizes(values[FIRST]))
      memcpy(values, at, sizeof at);
  }
}

// Whether a node that graft can run takes the value, so that the front end ends here.
static bool ends_front(const Lineage *side, Value value) {
  EACH_USE (use, value.node)
    if (use->port == value.port &&
        ((use->consumer->flags & NODE_RESULT) ||
         (side->is_needed[use->consumer->id] && interpreter_can_run(use->consumer))))
      return true;
  return false;
}

static bool is_an_output(Lineage *side, Value value) {
  for (size_t i = 0; i < side->runner->outputs.count; i++) {
    if (value_equal(lineage_origin(side, side->runner->outputs.items[i].value), value)) return true;
  }
  return false;
}

typedef struct {
  Value values[2];
  uint64_t hash;
  const Node *opaque;
} Cut;

typedef VEC(Cut) Cuts;

static void list_cuts(Lineage *sides, int which, Cuts *cuts) {
  Lineage *side = &sides[which];
  size_t opaque_count = 0;
  for (size_t i = 0; i < side->nodes.count && opaque_count < MOST_OPAQUE_NODES; i++) {
    Node *node = side->nodes.items[i];
    if (interpreter_can_run(node)) continue;
    opaque_count++;
    for (int32_t port = 0; port < node_output_count(node) && keep_going(node_context(node));
         port++) {
      Value value = node_output(node, port);
      uint64_t hash = ends_front(side, value) ? lineage_fingerprint(side, value) : 0;
      if (hash && which == FIRST)
        (void)vec_push(side->runner->context, cuts, (Cut){{value}, hash, node});
      for (size_t j = 0; which == SECOND && j < cuts->count; j++)
        if (cuts->items[j].hash == hash) cuts->items[j].values[SECOND] = value;
    }
  }
}

static Endpoint endpoint_at(Runner *runner, Value value) {
  Buffer name = {.context = runner->context};
  value_spell(&name, value);
  Endpoint endpoint = {arena_copy(&runner->arena, buffer_str(&name)), value, value_dtype(value),
                       .shape = value_shape(value)};
  buffer_free(&name);
  return endpoint;
}

static bool is_needed_by(Runner *runner, const Node *node) {
  NodeList nodes = {0};
  bool is_needed = false;
  runner_list_nodes(runner, &nodes);
  for (size_t i = 0; i < nodes.count; i++) is_needed |= nodes.items[i] == node;
  vec_free(runner->context, &nodes);
  return is_needed;
}

bool pair_cut_front_ends(ModelPair *pair) {
  Lineage sides[2] = {0};
  Cuts cuts = {0};
  for (int side = FIRST; side <= SECOND && !failed(pair->context); side++) {
    if (lineage_open(&sides[side], &pair->runners[side]))
      list_cuts(sides, side, &cuts);
    else
      pair_blame(pair, side);
  }
  size_t count = 0;
  for (size_t i = 0; i < cuts.count && !failed(pair->context); i++) {
    Cut cut = cuts.items[i];
    if (!cut.values[SECOND].node || !element_size(value_dtype(cut.values[FIRST]))) continue;
    move_to_known_sizes(sides, cut.values);
    if (!is_an_output(&sides[FIRST], cut.values[FIRST])) cuts.items[count++] = cut;
  }
  // They are listed from the outputs backwards, so an earlier one may hide a later one.
  for (size_t i = 0; i < count && !failed(pair->context); i++) {
    const Cut *cut = &cuts.items[i];
    if (!is_needed_by(&pair->runners[FIRST], cut->opaque)) continue;
    Endpoint first = endpoint_at(&pair->runners[FIRST], cut->values[FIRST]);
    if (pair_inputs(pair, first, endpoint_at(&pair->runners[SECOND], cut->values[SECOND])))
      graph_note(pair->runners[FIRST].graph, NULL,
                 "graft has no kernel for %s, but both graphs are alike up to %s, so the "
                 "comparison starts there",
                 cut->opaque->op->name.data, QUOTED(first.name));
  }
  for (int side = FIRST; side <= SECOND; side++) lineage_close(&sides[side]);
  vec_free(pair->context, &cuts);
  return !failed(pair->context);
}
