#include "model/conditions.h"

// Conditions that lie further apart count as unrelated, which bounds the cost of deep nesting.
enum { MOST_STEPS = 64 };

// It holds only where its parent does. One with neither a predicate nor a frame is known by
// nothing more than that.
struct Condition {
  const Condition *parent;
  Value predicate;
  int32_t side; // The output that the predicate picks.
  Str frame;
};

static const Condition *narrower(Conditions *conditions, Condition wanted) {
  Context *context = conditions->graph->context;
  Str key = {0};
  if (wanted.predicate.node || wanted.frame.size) {
    key = arena_format(&conditions->arena, "%p %p %d %d %.*s", (const void *)wanted.parent,
                       (void *)wanted.predicate.node, wanted.predicate.port, wanted.side,
                       (int)wanted.frame.size, wanted.frame.size ? wanted.frame.data : "");
    const Condition *known = key.data ? map_get(&conditions->known, key) : NULL;
    if (known) return known;
  }
  Condition *added = ARENA_NEW(&conditions->arena, Condition, 1);
  if (added) *added = wanted;
  if (added && key.data) map_put(context, &conditions->known, key, added);
  return added;
}

static bool implies(const Condition *condition, const Condition *other) {
  for (int i = 0; condition && condition != other && i < MOST_STEPS; i++)
    condition = condition->parent;
  return !other || condition == other;
}

static const Condition *both(Conditions *conditions, const Condition *a, const Condition *b) {
  if (implies(a, b)) return a;
  return implies(b, a) ? b : narrower(conditions, (Condition){.parent = a});
}

static const Condition *condition_of_value(Conditions *conditions, Value value) {
  const Condition *condition = conditions->of_nodes[value.node->id];
  if (value.port == PORT_CONTROL || !node_has_trait(value.node, TRAIT_SWITCH)) return condition;
  Value predicate = node_input(value.node, 1);
  for (int i = 0; i < MOST_STEPS && predicate.node && node_is(predicate.node, "Identity") &&
                  !(predicate.node->flags & NODE_FED);
       i++)
    predicate = node_input(predicate.node, 0);
  return narrower(conditions, (Condition){condition, predicate, .side = value.port});
}

const Condition *condition_of_data(Conditions *conditions, const Node *node) {
  if (!conditions->of_nodes || node_has_trait(node, TRAIT_MERGE)) return NULL;
  const Condition *all = NULL;
  for (uint32_t i = 0; i < node->input_count; i++)
    all = both(conditions, all, condition_of_value(conditions, node_input(node, i)));
  return all;
}

// A Merge runs when any input does: throughout its loop, or on both sides of its branch.
static const Condition *condition_of_merge(Conditions *conditions, const Node *merge) {
  const Condition *inputs[2] = {0};
  for (uint32_t i = 0; merge->input_count == 2 && i < 2; i++)
    inputs[i] = condition_of_value(conditions, node_input(merge, i));
  const Condition *a = inputs[0], *b = inputs[1];
  if (a && node_has_trait(node_input(merge, 0).node, TRAIT_ENTER) &&
      node_has_trait(node_input(merge, 1).node, TRAIT_NEXT_ITERATION))
    return a->parent;
  bool are_opposites = a && b && a != b && a->parent == b->parent && a->predicate.node &&
                       value_equal(a->predicate, b->predicate) &&
                       value_dtype(a->predicate) == DT_BOOL;
  return are_opposites ? a->parent : narrower(conditions, (Condition){0});
}

static bool ends_loop(const Condition *condition) {
  return condition && condition->predicate.node && condition->side == 0 &&
         node_has_trait(condition->predicate.node, TRAIT_LOOP_CONDITION) && condition->parent &&
         condition->parent->frame.size;
}

static const Condition *condition_of_node(Conditions *conditions, const Node *node) {
  if (node_has_trait(node, TRAIT_MERGE)) return condition_of_merge(conditions, node);
  const Condition *all = condition_of_data(conditions, node);
  for (uint32_t i = 0; i < node->control_count; i++)
    all = both(conditions, all, conditions->of_nodes[node_control_input(node, i)->id]);
  if (node_has_trait(node, TRAIT_ENTER)) {
    all = narrower(conditions, (Condition){all, .frame = node_string(node, "frame_name")});
    // Any other reaches only the first round.
    return node_bool(node, "is_constant") ? all : narrower(conditions, (Condition){.parent = all});
  }
  if (node_has_trait(node, TRAIT_EXIT) && ends_loop(all)) return all->parent->parent;
  bool is_unrelated = node_has_trait(node, TRAIT_EXIT) || node_is(node, "ControlTrigger");
  return is_unrelated ? narrower(conditions, (Condition){0}) : all;
}

bool conditions_find(Conditions *conditions, const NodeList *order) {
  Graph *graph = conditions->graph;
  if (!graph_has_trait(graph, TRAITS_FLOW_START)) return !failed(graph->context);
  if (!conditions->of_nodes)
    conditions->of_nodes = ARENA_NEW(&conditions->arena, const Condition *, graph->node_count);
  for (size_t i = 0; i < order->count && keep_going(graph->context); i++)
    conditions->of_nodes[order->items[i]->id] = condition_of_node(conditions, order->items[i]);
  return !failed(graph->context);
}

bool condition_lets_run(const Conditions *conditions, const Condition *condition,
                        const Node *node) {
  return !conditions->of_nodes || implies(condition, conditions->of_nodes[node->id]);
}

const Condition *condition_of(const Conditions *conditions, const Node *node) {
  return conditions->of_nodes ? conditions->of_nodes[node->id] : NULL;
}

static Node *input_within(const Conditions *conditions, const Node *node, const Condition *wanted) {
  for (uint32_t i = 0; i < node_edge_count(node) && i < MOST_STEPS; i++) {
    Node *producer = node->inputs[i].producer;
    if (!node_has_trait(producer, TRAIT_NEXT_ITERATION) &&
        implies(condition_of(conditions, producer), wanted))
      return producer;
  }
  return NULL;
}

Node *earliest_under_same_condition(const Conditions *conditions, Node *node) {
  const Condition *wanted = condition_of(conditions, node);
  Node *earliest = node;
  for (int i = 0; i < MOST_STEPS && (node = input_within(conditions, node, wanted)); i++)
    if (condition_of(conditions, node) == wanted && !node_has_trait(node, TRAIT_SWITCH))
      earliest = node;
  return earliest;
}

void conditions_free(Conditions *conditions) {
  map_free(conditions->graph->context, &conditions->known);
  arena_free(&conditions->arena);
}
