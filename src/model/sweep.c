#include "model/sweep.h"

#include "format/fields.h"
#include "graph/function.h"
#include "graph/keep.h"
#include "model/initializers.h"

bool mark_ancestors(Context *context, NodeList *pending, uint8_t *marks, uint8_t mark) {
  while (pending->count && keep_going(context)) {
    const Node *node = vec_pop(pending);
    if (marks[node->id] & mark) continue;
    marks[node->id] |= mark;
    for (uint32_t i = 0; i < node_edge_count(node); i++)
      if (!(marks[node->inputs[i].producer->id] & mark))
        (void)vec_push(context, pending, node->inputs[i].producer);
  }
  return !failed(context);
}

// Removes all but the roots and their ancestors.
static bool sweep_body(Body *body, NodeList *roots, uint8_t *marks) {
  Context *context = body->graph->context;
  NodeList unused = {0};
  if (mark_ancestors(context, roots, marks, true))
    EACH_NODE (node, body)
      if (!marks[node->id]) (void)vec_push(context, &unused, node);
  nodes_remove(body->graph, unused.items, unused.count);
  vec_free(context, &unused);
  return !failed(context);
}

bool sweep_main_graph_around(Graph *graph, const NodeList *restored) {
  uint8_t *marks = mem_zeroed(graph->context, graph->node_count + 1, sizeof *marks);
  NodeList roots = {0};
  if (marks && graph_kept_nodes(graph, ~0U, &roots) &&
      mark_ancestors(graph->context, &roots, marks, true) &&
      mark_initializers(graph, restored, marks))
    sweep_body(graph->main, &roots, marks);
  vec_free(graph->context, &roots);
  mem_free(graph->context, marks);
  return !failed(graph->context);
}

bool sweep_main_graph(Graph *graph) {
  return sweep_main_graph_around(graph, &(NodeList){0});
}

static bool sweep_function_body(Body *function, NodeList *roots, uint8_t *marks) {
  Context *context = function->graph->context;
  for (size_t i = 0; i < function->results.count; i++)
    (void)vec_push(context, roots, function->results.items[i]);
  for (size_t i = 0; i < function->control_results.count; i++)
    (void)vec_push(context, roots, function->control_results.items[i]);
  EACH_NODE (node, function)
    if (node_has_effects(node)) (void)vec_push(context, roots, node);
  return sweep_body(function, roots, marks);
}

Str function_interface(const Body *function) {
  return function->header ? node_string(function->header, "api_implements") : STR("");
}

typedef struct Companion {
  Body *function;
  struct Companion *next;
} Companion;

typedef struct {
  Graph *graph;
  Arena arena;
  Companion **companions; // By Body.id.
  BodyList pending;
} Library;

static void add_companion(Library *library, const Body *function, Body *companion) {
  Companion *link = function && companion ? ARENA_NEW(&library->arena, Companion, 1) : NULL;
  if (!link) return;
  *link = (Companion){companion, library->companions[function->id]};
  library->companions[function->id] = link;
}

// Any node may ask for a registered gradient, so those go with the main graph.
static void link_gradients(Library *library) {
  const Graph *graph = library->graph;
  Str rest = graph->library;
  for (WireField field; wire_next(&rest, &field);) {
    if (field.tag != LIBRARY_GRADIENT && field.tag != LIBRARY_REGISTERED_GRADIENT) continue;
    Body *first = graph_function(graph, wire_get_bytes(field.bytes, GRADIENT_FUNCTION));
    if (!first || !first->in_gradients) continue;
    if (field.tag == LIBRARY_REGISTERED_GRADIENT)
      add_companion(library, graph->main, first);
    else
      add_companion(library, first,
                    graph_function(graph, wire_get_bytes(field.bytes, GRADIENT_OF_FUNCTION)));
  }
}

// The two halves of a version's gradient share its interface, and each names the other.
static Str interface_and_role(Arena *arena, const Body *function) {
  Str interface = function_interface(function);
  if (!interface.size) return interface;
  bool is_forward = node_string(function->header, "backward_function_name").size;
  bool is_backward = node_string(function->header, "forward_function_name").size;
  return arena_format(arena, "%d%d%.*s", is_forward, is_backward, (int)interface.size,
                      interface.data);
}

Body **link_implementations(Arena *arena, const Graph *graph, bool with_gradients) {
  Body **next = ARENA_NEW(arena, Body *, graph->bodies.count);
  Map firsts = {0};
  EACH_BODY (body, graph) {
    Str interface = with_gradients ? function_interface(body) : interface_and_role(arena, body);
    MapEntry *entry = next && interface.size ? map_entry(graph->context, &firsts, interface) : NULL;
    if (!entry) continue;
    if (!entry->pointer) entry->pointer = next[body->id] = body;
    const Body *first = entry->pointer;
    next[body->id] = next[first->id];
    next[first->id] = body;
  }
  map_free(graph->context, &firsts);
  return failed(graph->context) ? NULL : next;
}

static void reach_functions(Library *library, bool *is_reached) {
  Graph *graph = library->graph;
  Context *context = graph->context;
  uint8_t *marks = ARENA_NEW(&library->arena, uint8_t, graph->node_count + 1);
  NodeList roots = {0};
  EACH_BODY (body, graph)
    if (!body_is_function(body) || body->in_object_graph)
      (void)vec_push(context, &library->pending, body);
  while (library->pending.count && keep_going(context)) {
    Body *body = vec_pop(&library->pending);
    if (is_reached[body->id]) continue;
    is_reached[body->id] = true;
    if (body_is_function(body)) sweep_function_body(body, &roots, marks);
    EACH_NODE (node, body) node_callees(node, &library->pending);
    for (const Companion *link = library->companions[body->id]; link; link = link->next)
      (void)vec_push(context, &library->pending, link->function);
  }
  vec_free(context, &roots);
}

bool sweep_functions(Graph *graph, bool keeps_gradients) {
  Context *context = graph->context;
  if (!graph_next_body(graph->main)) return !failed(context);
  Library library = {graph, .arena = {.context = context}};
  library.companions = ARENA_NEW(&library.arena, Companion *, graph->bodies.count);
  bool *is_reached = ARENA_NEW(&library.arena, bool, graph->bodies.count);
  Body **implementations = link_implementations(&library.arena, graph, keeps_gradients);
  EACH_BODY (body, graph)
    if (!failed(context)) add_companion(&library, body, implementations[body->id]);
  if (keeps_gradients && !failed(context)) link_gradients(&library);
  if (!failed(context)) reach_functions(&library, is_reached);
  EACH_BODY (body, graph) {
    if (!body_is_function(body) || !keep_going(context)) continue;
    if (!is_reached[body->id] || !keeps_gradients) function_drop_gradient_entries(graph, body);
    if (!is_reached[body->id]) function_remove(graph, body);
  }
  vec_free(context, &library.pending);
  arena_free(&library.arena);
  return !failed(context);
}
