// Two graphs that apply the same ops to the same inputs get the same values, whatever the ops are.
// So where a decoder or the like has no kernel, the comparison can start after it.
#include "model/evaluation/pair.h"

#include "graph/effects.h"
#include "model/signature.h"
#include "shapes/shapes.h"

// A front end is short, so these bound the walk from a value back to the inputs.
enum { MOST_DEPTH = 100, MOST_STEPS = 1000, MOST_OPAQUE_NODES = 1000, MOST_SKIPPED_NODES = 16 };

typedef struct {
  Runner *runner;
  NodeList nodes;
  uint8_t *is_needed;   // By node id.
  const Node **callers; // By body id: its only call, if it has just one.
  int steps_left;
} Side;

static bool side_open(Side *side, Runner *runner) {
  Graph *graph = runner->graph;
  *side = (Side){runner, .is_needed = ARENA_NEW(&runner->arena, uint8_t, graph->node_count),
                 ARENA_NEW(&runner->arena, const Node *, graph->bodies.count)};
  uint8_t *is_called = ARENA_NEW(&runner->arena, uint8_t, graph->bodies.count);
  BodyList callees = {0};
  runner_list_nodes(runner, &side->nodes);
  for (size_t i = 0; i < side->nodes.count && !failed(runner->context); i++) {
    const Node *node = side->nodes.items[i];
    if (side->is_needed[node->id]) continue;
    side->is_needed[node->id] = true;
    for (node_callees(node, &callees); callees.count;) {
      const Body *callee = vec_pop(&callees);
      side->callers[callee->id] =
          !is_called[callee->id] && node_call_target(node) == callee ? node : NULL;
      is_called[callee->id] = true;
    }
  }
  vec_free(runner->context, &callees);
  return !failed(runner->context);
}

static const Endpoint *find_value(const Endpoints *endpoints, Value value) {
  for (size_t i = 0; i < endpoints->count; i++)
    if (value_equal(endpoints->items[i].value, value)) return &endpoints->items[i];
  return NULL;
}

// Goes back through identities, arguments and results. No value where that has no single answer.
static Value origin_of(Side *side, Value value) {
  while (value.node && side->steps_left-- > 0 && !find_value(&side->runner->inputs, value)) {
    const Body *callee = node_call_target(value.node), *body = value.node->body;
    size_t position = 0;
    if (callee && side->callers[callee->id] && (size_t)value.port < callee->results.count) {
      value = node_input(callee->results.items[value.port], 0);
    } else if (value.node->flags & NODE_ARGUMENT) {
      while (body->arguments.items[position] != value.node) position++;
      value = side->callers[body->id] ? node_input(side->callers[body->id], position) : (Value){0};
    } else if (node_has_trait(value.node, TRAIT_FORWARDS)) {
      value = node_input(value.node, (size_t)value.port);
    } else {
      return value;
    }
  }
  return side->steps_left > 0 ? value : (Value){0};
}

// Whether its outputs follow from what describe() writes.
static bool is_describable(const Node *node) {
  const OpDef *def = node->op->def;
  if (node_has_trait(node, TRAITS_FLOW) || !def) return false;
  return !(def->flags & OP_STATEFUL) || node_own_effect(node) == EFFECT_READS_FILES;
}

static bool describe_attrs(Buffer *out, Arena *arena, const Node *node) {
  const OpDef *def = node->op->def;
  for (uint32_t i = 0; i < def->attr_count; i++) {
    Attr attr = node_attr(node, def->attrs[i].name);
    Tensor tensor;
    if (attr.kind == ATTR_FUNC) return false;
    if (attr_is(attr, ATTR_TENSOR) && attr_to_tensor(arena, &tensor, attr))
      attr = attr_tensor(arena, &tensor);
    attr_encode_entry(out, 1, (NamedAttr){def->attrs[i].name, attr});
  }
  return !failed(out->context);
}

// Writes how the value comes from the inputs, in a form that is the same for both graphs.
// NOLINTNEXTLINE(misc-no-recursion): at most MOST_DEPTH deep.
static bool describe(Buffer *out, Side *side, Value value, int depth) {
  Runner *runner = side->runner;
  value = origin_of(side, value);
  if (!value.node || depth == MOST_DEPTH) return false;
  const Endpoint *input = find_value(&runner->inputs, value);
  if (!input) input = find_value(&runner->signature_inputs, value);
  if (input || node_is_placeholder(value.node)) {
    Str name = key_as_node_name(&runner->arena, input ? input->name : value.node->name);
    buffer_format(out, "input %s;", name.data ? name.data : "");
    return true;
  }
  buffer_format(out, "%s:%d(%u", value.node->op->name.data, value.port, value.node->input_count);
  bool is_described = is_describable(value.node) && describe_attrs(out, &runner->arena, value.node);
  for (size_t i = 0; is_described && i < value.node->input_count; i++)
    is_described = describe(out, side, node_input(value.node, i), depth + 1);
  return is_described;
}

// 0 for a value that cannot be described.
static uint64_t fingerprint(Side *side, Value value) {
  Buffer text = {.context = side->runner->context};
  side->steps_left = MOST_STEPS;
  uint64_t hash = describe(&text, side, value, 0) ? str_hash(buffer_str(&text)) | 1 : 0;
  buffer_free(&text);
  return hash;
}

// Its consumers count up to 2, and `last` is one of them.
static int count_consumers(const Side *side, Value value, Node **last) {
  int count = find_value(&side->runner->outputs, value) ? 2 : 0;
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
static Value successor_of(const Side *side, Value value) {
  Node *consumer = NULL;
  for (int i = 0; i < MOST_SKIPPED_NODES && count_consumers(side, value, &consumer) == 1; i++) {
    if (node_output_count(consumer) != 1 || node_call_target(consumer)) break;
    value = node_output(consumer, 0);
    if (!node_has_trait(consumer, TRAIT_FORWARDS)) return value;
  }
  return (Value){0};
}

// A decoder's sizes are often open, until a Reshape or a resize that both graphs have fixes them.
static void move_to_known_sizes(Side *sides, Value *values) {
  Value at[] = {values[FIRST], values[SECOND]};
  for (int i = 0; i < MOST_SKIPPED_NODES && count_open_sizes(values[FIRST]) > 0; i++) {
    for (int side = FIRST; side <= SECOND; side++) at[side] = successor_of(&sides[side], at[side]);
    uint64_t hash = fingerprint(&sides[FIRST], at[FIRST]);
    if (!hash || hash != fingerprint(&sides[SECOND], at[SECOND])) return;
    if (node_has_trait(at[FIRST].node, TRAIT_RESHAPES) &&
        count_open_sizes(at[FIRST]) < count_open_sizes(values[FIRST]))
      memcpy(values, at, sizeof at);
  }
}

// Whether a node that graft can run takes the value, so that the front end ends here.
static bool ends_front(const Side *side, Value value) {
  EACH_USE (use, value.node)
    if (use->port == value.port &&
        ((use->consumer->flags & NODE_RESULT) ||
         (side->is_needed[use->consumer->id] && interpreter_can_run(use->consumer))))
      return true;
  return false;
}

static bool is_an_output(Side *side, Value value) {
  for (size_t i = 0; i < side->runner->outputs.count; i++) {
    side->steps_left = MOST_STEPS;
    if (value_equal(origin_of(side, side->runner->outputs.items[i].value), value)) return true;
  }
  return false;
}

typedef struct {
  Value values[2];
  uint64_t hash;
  const Node *opaque;
} Cut;

typedef VEC(Cut) Cuts;

static void list_cuts(Side *sides, int which, Cuts *cuts) {
  Side *side = &sides[which];
  size_t opaque_count = 0;
  for (size_t i = 0; i < side->nodes.count && opaque_count < MOST_OPAQUE_NODES; i++) {
    Node *node = side->nodes.items[i];
    if (interpreter_can_run(node)) continue;
    opaque_count++;
    for (int32_t port = 0; port < node_output_count(node) && keep_going(node_context(node));
         port++) {
      Value value = node_output(node, port);
      uint64_t hash = ends_front(side, value) ? fingerprint(side, value) : 0;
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
  Side sides[2] = {0};
  Cuts cuts = {0};
  for (int side = FIRST; side <= SECOND && !failed(pair->context); side++) {
    if (side_open(&sides[side], &pair->runners[side]))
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
  for (int side = FIRST; side <= SECOND; side++) vec_free(pair->context, &sides[side].nodes);
  vec_free(pair->context, &cuts);
  return !failed(pair->context);
}
