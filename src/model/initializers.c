#include "model/initializers.h"

#include "graph/edit.h"
#include "graph/effects.h"
#include "graph/keep.h"
#include "model/sweep.h"

typedef struct {
  Graph *graph;
  Effects effects;
  uint8_t *stays, *is_provided; // By node id.
  NodeList pending, initializers;
} Search;

bool node_holds_state(const Node *node) {
  if (node->input_count || node_is_pseudo(node) || !node_is_stateful(node)) return false;
  DType type = value_dtype(node_output((Node *)node, 0));
  return type == DT_RESOURCE || dtype_is_ref(type);
}

bool node_sets_variable(const Node *node) {
  return (node_is(node, "Assign") || node_is(node, "AssignVariableOp")) && node->input_count == 2;
}

static bool has_used_values(const Node *node) {
  EACH_USE (use, node)
    if (use->port != PORT_CONTROL && !node_is_pseudo(use->consumer)) return true;
  return false;
}

static bool may_fill(Search *search, const Node *state, const Edge *use) {
  const Node *user = use->consumer;
  if (use->port == PORT_CONTROL || node_is_pseudo(user)) return false;
  if (node_is_variable(state) && !node_call_target(user))
    return node_sets_variable(user) && edge_index(use) == 0;
  return !has_used_values(user) &&
         node_effect(&search->effects, user, EFFECT_WRITES_STATE | EFFECT_UNKNOWN);
}

// TensorFlow names a variable's initializer after it. Other assignments train or restore it.
static Node *named_initializer(const Node *variable) {
  EACH_USE (use, variable) {
    Str name = use->consumer->name;
    if (node_sets_variable(use->consumer) && str_starts_with(name, variable->name) &&
        str_is(str_drop(name, variable->name.size), "/Assign"))
      return use->consumer;
  }
  return NULL;
}

static void keep(Search *search, Node *initializer) {
  if (!search->stays[initializer->id] &&
      vec_push(search->graph->context, &search->initializers, initializer))
    (void)vec_push(search->graph->context, &search->pending, initializer);
}

static void keep_initializers_of(Search *search, const Node *state) {
  Node *named = node_is_variable(state) ? named_initializer(state) : NULL;
  if (named) {
    keep(search, named);
    return;
  }
  // Inlining leaves Identities between a handle and its uses.
  NodeList handles = {0};
  for (const Node *handle = state; handle; handle = handles.count ? vec_pop(&handles) : NULL)
    EACH_USE (use, handle) {
      Node *user = use->consumer;
      if (use->port != PORT_CONTROL && node_has_trait(user, TRAIT_FORWARDS) &&
          user->input_count == 1)
        (void)vec_push(search->graph->context, &handles, user);
      else if (may_fill(search, state, use))
        keep(search, user);
    }
  vec_free(search->graph->context, &handles);
}

// An initial value may read further state.
static void keep_pending(Search *search) {
  while (search->pending.count && keep_going(search->graph->context)) {
    const Node *node = vec_pop(&search->pending);
    if (search->stays[node->id]) continue;
    search->stays[node->id] = true;
    if (node_holds_state(node) && !search->is_provided[node->id])
      keep_initializers_of(search, node);
    for (uint32_t i = 0; i < node_edge_count(node); i++)
      (void)vec_push(search->graph->context, &search->pending, node->inputs[i].producer);
  }
}

static void keep_groups(Search *search) {
  NodeList *kept = &search->initializers;
  size_t first_group = kept->count;
  for (size_t i = 0; i < kept->count && keep_going(search->graph->context); i++)
    EACH_USE (use, kept->items[i])
      if (node_is(use->consumer, "NoOp") && !search->stays[use->consumer->id])
        search->stays[use->consumer->id] = vec_push(search->graph->context, kept, use->consumer);
  for (size_t i = first_group; i < kept->count; i++)
    for (uint32_t j = kept->items[i]->control_count; j-- > 0;)
      if (!search->stays[node_control_input(kept->items[i], j)->id])
        node_remove_control_input(search->graph, kept->items[i],
                                  node_control_input(kept->items[i], j));
}

static void mark_provided(Search *search, const NodeList *restored) {
  Graph *graph = search->graph;
  search->is_provided = mem_zeroed(graph->context, graph->node_count + 1, 1);
  if (!search->is_provided) return;
  graph_kept_nodes(graph, KEEP_SAVER, &search->pending);
  mark_ancestors(graph->context, &search->pending, search->is_provided, true);
  for (size_t i = 0; i < restored->count; i++) search->is_provided[restored->items[i]->id] = true;
}

static bool end_search(Search *search) {
  Context *context = search->graph->context;
  effects_free(&search->effects);
  mem_free(context, search->is_provided);
  vec_free(context, &search->pending);
  vec_free(context, &search->initializers);
  return !failed(context);
}

bool mark_initializers(Graph *graph, const NodeList *restored, uint8_t *marks) {
  Search search = {graph, .effects = {.graph = graph}};
  search.stays = marks;
  EACH_NODE (node, graph->main) {
    if (!marks[node->id] || !node_holds_state(node)) continue;
    if (!search.is_provided) mark_provided(&search, restored);
    if (!failed(graph->context) && !search.is_provided[node->id])
      keep_initializers_of(&search, node);
  }
  keep_pending(&search);
  keep_groups(&search);
  return end_search(&search);
}

bool initializers_of_state(Graph *graph, const NodeList *state, NodeList *initializers) {
  Search search = {graph, .effects = {.graph = graph}};
  search.stays = mem_zeroed(graph->context, graph->node_count + 1, 1);
  mark_provided(&search, &(NodeList){0});
  for (size_t i = 0; i < state->count; i++)
    (void)vec_push(graph->context, &search.pending, state->items[i]);
  keep_pending(&search);
  for (size_t i = 0; i < search.initializers.count; i++)
    (void)vec_push(graph->context, initializers, search.initializers.items[i]);
  mem_free(graph->context, search.stays);
  return end_search(&search);
}
