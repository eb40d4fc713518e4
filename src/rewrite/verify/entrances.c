#include "rewrite/verify/entrances.h"

#include "graph/node.h"

enum { MOST_ENTRANCES = 4, MOST_CALL_DEPTH = 32 };

static bool list_entrances(const CallGraph *calls, const Body *body, NodeList *entrances,
                           int depth) {
  if (depth > MOST_CALL_DEPTH || body->in_gradients || call_graph_uses(calls, body) == 0)
    return false;
  EACH_CALLER (site, calls, body) {
    const Body *caller = site->node->body;
    if (node_first_argument(site->node) < 0) return false;
    if (entrances->count >= MOST_ENTRANCES) return false;
    bool is_outermost =
        !body_is_function(caller) || caller->in_object_graph || call_graph_uses(calls, caller) == 0;
    if (is_outermost ? !vec_push(caller->graph->context, entrances, site->node)
                     : !list_entrances(calls, caller, entrances, depth + 1))
      return false;
  }
  return true;
}

bool list_outermost_calls(const CallGraph *calls, const Body *function, NodeList *entrances) {
  return list_entrances(calls, function, entrances, 0);
}

typedef struct {
  Node *node;
  int depth; // Of its result's loop, counted from that of the first node.
} Visit;

Node *outermost_exit(Node *node) {
  const Graph *graph = node->body->graph;
  Context *context = graph->context;
  bool *is_met = mem_zeroed(context, graph->node_count, sizeof *is_met);
  VEC(Visit) pending = {0};
  Visit outermost = {0};
  if (is_met) (void)vec_push(context, &pending, (Visit){node, 0});
  while (pending.count && keep_going(context)) {
    Visit visit = vec_pop(&pending);
    if (visit.depth < outermost.depth) outermost = visit;
    EACH_USE (use, visit.node) {
      Node *next = use->consumer;
      int step = node_has_trait(next, TRAIT_ENTER) - node_has_trait(next, TRAIT_EXIT);
      if (use->port != PORT_CONTROL && !is_met[next->id])
        is_met[next->id] = vec_push(context, &pending, (Visit){next, visit.depth + step});
    }
  }
  vec_free(context, &pending);
  mem_free(context, is_met);
  return outermost.node;
}
