#include "model/dead_branches.h"

#include "eval/compute.h"
#include "graph/effects.h"
#include "graph/verify.h"

enum { MOST_ELEMENTS = 16, MOST_BYTES = 1024, LONGEST_ROUND = 8 };

static bool is_back_edge(Value value) {
  return node_has_trait(value.node, TRAIT_NEXT_ITERATION);
}

static bool never_runs(const Fate *fates, const Node *node) {
  if ((node->flags & NODE_FED) || node_is(node, "ControlTrigger")) return false;
  if (node_has_trait(node, TRAIT_MERGE)) {
    for (uint32_t i = 0; i < node->input_count; i++)
      if (!is_back_edge(node_input(node, i)) && !value_is_dead(fates, node_input(node, i)))
        return false;
    return node->input_count;
  }
  for (uint32_t i = 0; i < node_edge_count(node); i++)
    if (value_is_dead(fates, edge_value(&node->inputs[i]))) return true;
  return false;
}

static bool passes_on_first_input(const Node *node) {
  return node->input_count &&
         (node_has_trait(node, TRAIT_SWITCH | TRAIT_ENTER | TRAIT_NEXT_ITERATION) ||
          node_is(node, "Identity"));
}

static const Tensor *known_value(const Fate *fates, Value value) {
  bool is_passed_on = value.port == 0 || node_has_trait(value.node, TRAIT_SWITCH);
  return is_passed_on ? fates[value.node->id].value : NULL;
}

// Whether the loop hands the Merge its own value again.
static bool goes_round(Value back_edge, const Node *merge) {
  for (int i = 0; i < LONGEST_ROUND && passes_on_first_input(back_edge.node); i++)
    back_edge = node_input(back_edge.node, 0);
  return back_edge.node == merge && back_edge.port == 0;
}

static const Tensor *merged_value(const Fate *fates, const Node *merge) {
  Value only = {0};
  for (uint32_t i = 0; i < merge->input_count; i++) {
    Value input = node_input(merge, i);
    if (is_back_edge(input) ? goes_round(input, merge) : value_is_dead(fates, input)) continue;
    if (only.node || is_back_edge(input)) return NULL;
    only = input;
  }
  return only.node ? known_value(fates, only) : NULL;
}

static const Tensor *computed_value(Arena *arena, const Fate *fates, const Node *node) {
  for (uint32_t i = 0; i < node->input_count; i++)
    if (!known_value(fates, node_input(node, i))) return NULL;
  if (!node->input_count || !node_is_pure(node) || node_output_count(node) != 1 ||
      node_has_trait(node, TRAITS_FLOW | TRAIT_PLACEHOLDER))
    return NULL;
  Tensor *inputs = ARENA_NEW(arena, Tensor, node->input_count);
  for (uint32_t i = 0; inputs && i < node->input_count; i++)
    inputs[i] = *known_value(fates, node_input(node, i));
  Computation computation = {.arena = arena,
                             .def = node->op->def,
                             .inputs = inputs,
                             .input_count = node->input_count,
                             .byte_limit = MOST_BYTES,
                             .is_portable = true};
  computation.attrs = node_attrs(arena, node, &computation.attr_count);
  if (failed(arena->context)) return NULL;
  if (compute(&computation)) return computation.outputs;
  if (computation.refusal) clear_error(arena->context);
  return NULL;
}

static const Tensor *value_of(Arena *arena, const Fate *fates, Node *node) {
  if (node->flags & NODE_FED) return NULL;
  if (passes_on_first_input(node)) return known_value(fates, node_input(node, 0));
  if (node_has_trait(node, TRAIT_MERGE)) return merged_value(fates, node);
  if (!node_has_trait(node, TRAIT_CONSTANT)) return computed_value(arena, fates, node);
  Tensor *constant = ARENA_NEW(arena, Tensor, 1);
  bool is_read = constant && value_constant(arena, constant, node_output(node, 0));
  return is_read && constant->count <= MOST_ELEMENTS ? constant : NULL;
}

static void decide(Fate *fates, const Node *node) {
  if ((node->flags & NODE_FED) || node_verify(node, NULL, NULL)) return;
  const Tensor *predicate = known_value(fates, node_input(node, 1));
  int64_t count = node_output_count(node);
  if (!predicate || predicate->shape.rank != 0 || count < 1 ||
      (predicate->dtype != DT_BOOL && predicate->dtype != DT_INT32))
    return;
  int64_t side = tensor_int(predicate, 0);
  fates[node->id].side = (int32_t)(side < 0 || side >= count ? count - 1 : side);
  fates[node->id].is_decided = true;
}

bool find_fates(Arena *arena, Fate *fates, const NodeList *order, const Overwritten *overwritten) {
  for (size_t i = 0; i < order->count && keep_going(arena->context); i++) {
    Node *node = order->items[i];
    fates[node->id].is_dead = never_runs(fates, node);
    if (fates[node->id].is_dead) continue;
    if (!is_overwritten(overwritten, node)) fates[node->id].value = value_of(arena, fates, node);
    if (node_has_trait(node, TRAIT_SWITCH)) decide(fates, node);
  }
  return !failed(arena->context);
}
