#include "passes/model/calls.h"

static bool add_site(Arena *arena, CallGraph *calls, Node *node, Body *callee) {
  Site *site = ARENA_NEW(arena, Site, 1);
  if (!site) return false;
  *site = (Site){node, callee, calls->callers[callee->id], calls->calls[node->body->id]};
  calls->callers[callee->id] = calls->calls[node->body->id] = site;
  return true;
}

bool call_graph_build(Arena *arena, CallGraph *calls, Graph *graph) {
  size_t count = graph->bodies.count;
  *calls = (CallGraph){graph, count, ARENA_NEW(arena, Site *, count), NULL};
  calls->calls = ARENA_NEW(arena, Site *, count);
  BodyList callees = {0};
  EACH_BODY (body, graph)
    EACH_NODE (node, body) {
      if (!keep_going(graph->context)) break;
      node_callees(node, &callees);
      while (callees.count) add_site(arena, calls, node, vec_pop(&callees));
    }
  vec_free(graph->context, &callees);
  return !failed(graph->context);
}

typedef enum { UNSEEN, OPEN, CLOSED } Progress;

typedef struct {
  Body *body;
  const Site *next;
} Visit;

bool call_graph_order(const CallGraph *calls, BodyList *order, bool *is_recursive) {
  Context *context = calls->graph->context;
  Progress *progress = mem_zeroed(context, calls->body_count, sizeof *progress);
  VEC(Visit) path = {0};
  EACH_BODY (root, calls->graph) {
    if (!progress || root->id >= calls->body_count || progress[root->id] != UNSEEN) continue;
    (void)vec_push(context, &path, (Visit){root, calls->calls[root->id]});
    while (path.count && keep_going(context)) {
      Visit *visit = &vec_last(&path);
      const Site *site = visit->next;
      progress[visit->body->id] = site ? OPEN : CLOSED;
      if (!site) {
        (void)vec_push(context, order, vec_pop(&path).body);
        continue;
      }
      visit->next = site->next_in_body;
      uint32_t callee = site->callee->id;
      if (progress[callee] == OPEN) is_recursive[callee] = true;
      if (progress[callee] == UNSEEN)
        (void)vec_push(context, &path, (Visit){site->callee, calls->calls[callee]});
    }
  }
  vec_free(context, &path);
  mem_free(context, progress);
  return !failed(context);
}

bool node_is_loop(const Node *node) {
  return node_is(node, "While") || node_is(node, "StatelessWhile");
}

int node_first_argument(const Node *node) {
  if (node_call_target(node) || node_is_loop(node)) return 0;
  bool is_choice = node_is(node, "If") || node_is(node, "StatelessIf") || node_is(node, "Case") ||
                   node_is(node, "StatelessCase");
  return is_choice ? 1 : -1;
}
