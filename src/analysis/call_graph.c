#include "analysis/call_graph.h"

typedef struct {
  Body *body;
  size_t first_callee; // In Search.callees, where those that it has yet to visit start.
} Visit;

typedef struct {
  CallGraph *calls;
  bool *is_entered;
  VEC(Visit) path;
  BodyList callees;
} Search;

static void enter(Search *search, Body *body) {
  if (search->is_entered[body->id]) return;
  search->is_entered[body->id] = true;
  size_t first = search->callees.count;
  vec_push(search->calls->context, &search->path, (Visit){body, first});
  EACH_NODE (node, body)
    if (keep_going(search->calls->context)) node_callees(node, &search->callees);
  for (size_t i = first; i < search->callees.count; i++)
    search->calls->use_counts.items[search->callees.items[i]->id]++;
}

static void visit(Search *search, Body *root) {
  Context *context = search->calls->context;
  enter(search, root);
  while (search->path.count && keep_going(context)) {
    if (search->callees.count > vec_last(&search->path).first_callee)
      enter(search, vec_pop(&search->callees));
    else
      vec_push(context, &search->calls->callees_first, vec_pop(&search->path).body);
  }
}

bool call_graph_make(CallGraph *calls, Graph *graph) {
  Context *context = graph->context;
  *calls = (CallGraph){.context = context};
  for (size_t i = 0; i < graph->bodies.count; i++) vec_push(context, &calls->use_counts, 0);
  Search search = {calls, .is_entered = mem_zeroed(context, graph->bodies.count, sizeof(bool))};
  EACH_BODY (body, graph)
    if (!failed(context)) visit(&search, body);
  mem_free(context, search.is_entered);
  vec_free(context, &search.path);
  vec_free(context, &search.callees);
  return !failed(context);
}

void call_graph_free(CallGraph *calls) {
  vec_free(calls->context, &calls->callees_first);
  vec_free(calls->context, &calls->use_counts);
}
