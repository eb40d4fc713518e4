#include "model/guards.h"

#include "graph/build.h"
#include "graph/replace.h"
#include "model/flow_contexts.h"

enum { MOST_NODES = 256, MOST_IDENTITIES = 8 };

typedef struct {
  Value condition;
  Node *nodes[MOST_NODES]; // The Merge, and then all back to the Switches.
  size_t count;
} Guard;

static Value skip_identities(Value value) {
  for (int i = 0; i < MOST_IDENTITIES && node_is(value.node, "Identity") &&
                  value.node->input_count && !(value.node->flags & NODE_FED);
       i++)
    value = node_input(value.node, 0);
  return value;
}

static bool is_switch(const Node *node) {
  return node_is(node, "Switch") && node->input_count == 2;
}

// False when the node has no place in an empty guard.
static bool include(Guard *guard, Node *node) {
  for (size_t i = 0; i < guard->count; i++)
    if (guard->nodes[i] == node) return true;
  bool belongs =
      is_switch(node)
          ? value_equal(skip_identities(node_input(node, 1)), skip_identities(guard->condition))
          : node_is(node, "Identity") || node_is(node, "NoOp") || node_is(node, "Const");
  if (!belongs || (node->flags & NODE_FED) || guard->count == MOST_NODES) return false;
  guard->nodes[guard->count++] = node;
  return true;
}

static bool find_empty_guard(Guard *guard, Node *merge) {
  if (!node_is(merge, "Merge") || merge->input_count != 2 || merge->control_count ||
      (merge->flags & (NODE_FED | NODE_DUPLICATE)))
    return false;
  Value a = skip_identities(node_input(merge, 0)), b = skip_identities(node_input(merge, 1));
  if (a.node != b.node || a.port == b.port || !is_switch(a.node) ||
      !value_equal(node_input(a.node, 0), node_input(a.node, 1)))
    return false;
  guard->condition = node_input(a.node, 0);
  guard->nodes[0] = merge;
  guard->count = 1;
  for (size_t i = 0; i < guard->count; i++)
    for (uint32_t j = 0; !is_switch(guard->nodes[i]) && j < node_edge_count(guard->nodes[i]); j++)
      if (!include(guard, guard->nodes[i]->inputs[j].producer)) return false;
  return true;
}

static Str open_contexts(Arena *arena, Graph *graph) {
  bool *is_leaving = ARENA_NEW(arena, bool, graph->node_count);
  Guard guard;
  EACH_NODE (node, graph->main) {
    if (!is_leaving || !(node->flags & NODE_KEPT) || !find_empty_guard(&guard, node)) continue;
    for (size_t i = 0; i < guard.count; i++) is_leaving[guard.nodes[i]->id] = true;
  }
  return is_leaving ? flow_contexts_open(arena, graph, is_leaving) : (Str){0};
}

// The condition still waits for all that entered the guard.
static void replace_guard(Graph *graph, const Guard *guard) {
  Node *merge = guard->nodes[0];
  Node *condition =
      node_add(graph, (NodeSpec){.op = STR("Identity"), .beside = merge, INPUTS(guard->condition)});
  for (size_t i = 0; condition && i < guard->count; i++) {
    if (!is_switch(guard->nodes[i])) continue;
    Value entering = node_input(guard->nodes[i], 0);
    if (!value_equal(entering, guard->condition)) node_wait_for_value(graph, condition, entering);
    node_copy_control_inputs(graph, condition, guard->nodes[i]);
  }
  if (!condition || !node_replace(graph, merge, condition)) return;
  for (size_t i = 1; i < guard->count; i++) node_remove_unused(graph, guard->nodes[i]);
}

bool remove_empty_guards(Graph *graph) {
  Arena arena = {.context = graph->context};
  Str contexts = open_contexts(&arena, graph);
  Guard guard;
  EACH_BODY (body, graph)
    EACH_NODE (node, body)
      if (keep_going(graph->context) && !body->is_generic && find_empty_guard(&guard, node) &&
          !value_is_used(node_output(node, 1)))
        replace_guard(graph, &guard);
  flow_contexts_close(graph, contexts);
  arena_free(&arena);
  return !failed(graph->context);
}
