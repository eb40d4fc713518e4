#include "graph/call_graph.h"

typedef enum { UNSEEN, OPEN, CLOSED } Progress;

typedef struct {
  Body *body;
  const CallSite *next;
} Visit;

typedef struct {
  CallGraph *calls;
  Progress *progress; // By Body.id.
  VEC(Visit) path;
  BodyList callees;
} Search;

static void add_site(CallGraph *calls, Node *node, Body *callee) {
  CallFacts *from = &calls->bodies[node->body->id], *to = &calls->bodies[callee->id];
  CallSite *site = ARENA_NEW(&calls->arena, CallSite, 1);
  if (!site) return;
  *site = (CallSite){node, callee, to->callers, from->calls};
  to->callers = from->calls = site;
  to->use_count++;
}

static void enter(Search *search, Body *body) {
  CallGraph *calls = search->calls;
  if (search->progress[body->id] == OPEN) calls->bodies[body->id].cuts_recursion = true;
  if (search->progress[body->id] != UNSEEN) return;
  search->progress[body->id] = OPEN;
  EACH_NODE (node, body) {
    if (!keep_going(calls->arena.context)) break;
    search->callees.count = 0;
    node_callees(node, &search->callees);
    for (size_t i = 0; i < search->callees.count; i++)
      add_site(calls, node, search->callees.items[i]);
  }
  vec_push(calls->arena.context, &search->path, (Visit){body, calls->bodies[body->id].calls});
}

static void visit(Search *search, Body *root) {
  Context *context = search->calls->arena.context;
  enter(search, root);
  while (search->path.count && keep_going(context)) {
    Visit *last = &vec_last(&search->path);
    const CallSite *site = last->next;
    if (site) {
      last->next = site->next_in_body;
      enter(search, site->callee);
    } else {
      search->progress[last->body->id] = CLOSED;
      vec_push(context, &search->calls->callees_first, vec_pop(&search->path).body);
    }
  }
}

bool call_graph_make(CallGraph *calls, Graph *graph) {
  Context *context = graph->context;
  *calls = (CallGraph){.arena = {.context = context}};
  calls->bodies = ARENA_NEW(&calls->arena, CallFacts, graph->bodies.count);
  calls->body_count = calls->bodies ? graph->bodies.count : 0;
  Search search = {calls, .progress = ARENA_NEW(&calls->arena, Progress, graph->bodies.count)};
  EACH_BODY (body, graph)
    if (!failed(context)) visit(&search, body);
  vec_free(context, &search.path);
  vec_free(context, &search.callees);
  return !failed(context);
}

void call_graph_free(CallGraph *calls) {
  vec_free(calls->arena.context, &calls->callees_first);
  arena_free(&calls->arena);
}

bool node_is_loop(const Node *node) {
  return node_has_trait(node, TRAIT_LOOP);
}

int node_first_argument(const Node *node) {
  if (node_call_target(node) || node_is_loop(node)) return 0;
  return node_has_trait(node, TRAIT_BRANCH) ? 1 : -1;
}
