#include "model/gradients.h"

#include "graph/build.h"
#include "graph/function.h"

#include <inttypes.h>

typedef struct {
  Graph *graph;
  Arena scratch;
  Map owners; // From a function's name to the node that runs it.
} Separation;

// A gradient rewrites the functions of its node, and gives the new ones names after the old.
static Attr own_function(Separation *separation, Node *node, Attr function, bool may_copy) {
  Graph *graph = separation->graph;
  Body *body = graph_function(graph, attr_func_name(function));
  MapEntry *owner = body ? map_entry(graph->context, &separation->owners, body->name) : NULL;
  if (owner && !owner->pointer) owner->pointer = node;
  if (!owner || owner->pointer == node || !may_copy) return function;
  size_t count = 0;
  const NamedAttr *bound = attr_func_attrs(&separation->scratch, function, &count);
  const Body *copy = function_clone(graph, body, (Str){0});
  return copy ? attr_func(&separation->scratch, copy->name, bound, count) : function;
}

static void own_functions(Separation *separation, Node *node, bool may_copy) {
  const OpDef *def = node->op->def;
  for (uint32_t i = 0; i < def->attr_count && !failed(node_context(node)); i++) {
    if (def->attrs[i].kind != ATTR_FUNC) continue;
    size_t body_count = separation->graph->bodies.count;
    Attr value = node_attr(node, def->attrs[i].name);
    if (value.is_list) {
      Attr *items = ARENA_NEW(&separation->scratch, Attr, attr_count(value) + 1);
      size_t count = 0;
      for (AttrItems list = attr_items(value); items && attr_next(&list, &items[count]); count++)
        items[count] = own_function(separation, node, items[count], may_copy);
      if (count) value = attr_list(&separation->scratch, items, count);
    } else {
      value = own_function(separation, node, value, may_copy);
    }
    if (separation->graph->bodies.count > body_count)
      node_set_attr(separation->graph, node, def->attrs[i].name, value);
  }
}

// Each repeat comes from the one before, so that no two of the new nodes are alike either.
static void separate_inputs(Separation *separation, Node *branch) {
  Graph *graph = separation->graph;
  Map latest = {0};
  for (uint32_t i = 1; i < branch->input_count && keep_going(graph->context); i++) {
    Value input = node_input(branch, i);
    Str key =
        arena_format(&separation->scratch, "%" PRIu32 ":%" PRId32, input.node->id, input.port);
    MapEntry *entry = key.data ? map_entry(graph->context, &latest, key) : NULL;
    if (!entry) break;
    if (entry->number && !(input.node->flags & NODE_MISSING)) {
      Value earlier = node_input(branch, (size_t)entry->number);
      node_set_input(graph, branch, i, node_output(identity_add(graph, earlier, (Str){0}), 0));
    }
    entry->number = i;
  }
  map_free(graph->context, &latest);
}

bool keep_control_flow_differentiable(Graph *graph, uint32_t first_new, int64_t most_new_nodes) {
  Context *context = graph->context;
  if (first_new == graph->node_count || !graph_has_trait(graph, TRAIT_BRANCH | TRAIT_LOOP))
    return !failed(context);
  Separation separation = {graph, .scratch = {.context = context}};
  uint32_t first_copy = graph->node_count;
  for (uint32_t id = 0; id < graph->node_count && keep_going(context); id++) {
    Node *node = graph_node_by_id(graph, id);
    if (!node_has_trait(node, TRAIT_BRANCH | TRAIT_LOOP) || !node_is_live(node) ||
        node->body->is_removed || node->body->is_generic)
      continue;
    if (node_has_trait(node, TRAIT_BRANCH)) separate_inputs(&separation, node);
    own_functions(&separation, node, id >= first_new);
    arena_reset(&separation.scratch);
    if (graph->node_count - first_copy > most_new_nodes)
      fail(context, STATUS_DECLINED,
           "the copies of branches and loops would add more than the %" PRId64
           " nodes that max_new_nodes allows",
           most_new_nodes);
  }
  arena_free(&separation.scratch);
  map_free(context, &separation.owners);
  return !failed(context);
}
