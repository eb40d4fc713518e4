#include "graph/buffers.h"

#include "graph/call_graph.h"

typedef enum { UPSTREAM = 1 << 0, DOWNSTREAM = 1 << 1 } Direction;

typedef struct {
  Graph *graph;
  uint8_t *marks;
  CallGraph calls;
  NodeList reached;
  BodyList callees;
  Direction direction;
} Search;

bool node_has_own_buffers(const Node *node) {
  // With nothing to convert, these two hand on their input.
  if (node_is(node, "Cast")) return node_type(node, "SrcT") != node_type(node, "DstT");
  if (node_is(node, "Conj")) return false;
  if (node_has_trait(node, TRAIT_PRODUCT)) return node->input_count > 1;
  return node_has_trait(node,
                        TRAIT_COPIES | TRAIT_ELEMENTWISE | TRAIT_READS_SHAPE | TRAIT_CONVOLUTION);
}

static void reach(Search *search, Node *node) {
  if (search->marks[node->id] & search->direction) return;
  search->marks[node->id] |= search->direction;
  (void)vec_push(search->graph->context, &search->reached, node);
}

// A function's header stands for all of its ports and all of its callers.
static void cross_function(Search *search, const Body *function) {
  const NodeList *ports = search->direction == UPSTREAM ? &function->results : &function->arguments;
  for (size_t i = 0; i < ports->count; i++) reach(search, ports->items[i]);
  EACH_CALLER (site, &search->calls, function) reach(search, site->node);
}

static void follow(Search *search, const Node *node) {
  if (node->flags & NODE_HEADER) cross_function(search, node->body);
  if (node->flags & (NODE_ARGUMENT | NODE_RESULT)) reach(search, node->body->header);
  if (!node_is_pseudo(node)) node_callees(node, &search->callees);
  while (search->callees.count) reach(search, vec_pop(&search->callees)->header);

  if (search->direction == DOWNSTREAM) {
    EACH_USE (use, node)
      if (use->port != PORT_CONTROL && !node_has_own_buffers(use->consumer))
        reach(search, use->consumer);
  } else if (!node_has_own_buffers(node)) {
    uint32_t shared = node_has_trait(node, TRAIT_IN_PLACE | TRAIT_RESHAPES) ? 1 : UINT32_MAX;
    for (uint32_t i = 0; i < node->input_count && i < shared; i++)
      reach(search, node->inputs[i].producer);
  }
}

static void spread(Search *search) {
  for (size_t i = 0; i < search->reached.count && keep_going(search->graph->context); i++)
    follow(search, search->reached.items[i]);
}

// First back from the in-place ops to where their buffers come from, and then on to every value
// that shares one of those or a variable's.
static void mark(Search *search) {
  search->direction = UPSTREAM;
  EACH_BODY (body, search->graph)
    EACH_NODE (node, body)
      if (node_has_trait(node, TRAIT_IN_PLACE)) reach(search, node);
  spread(search);
  search->direction = DOWNSTREAM;
  for (size_t i = 0; i < search->reached.count; i++)
    search->marks[search->reached.items[i]->id] |= DOWNSTREAM;
  EACH_BODY (body, search->graph)
    EACH_NODE (node, body)
      if (dtype_is_ref(value_dtype(node_output(node, 0)))) reach(search, node);
  spread(search);
}

static bool cover(Overwritten *overwritten, Context *context, uint32_t node_count) {
  while (overwritten->marks.count < node_count)
    if (!vec_push(context, &overwritten->marks, 0)) return false;
  return true;
}

bool overwritten_find(Overwritten *overwritten, Graph *graph) {
  Context *context = graph->context;
  if (!graph->has_references && !graph_has_trait(graph, TRAIT_IN_PLACE)) return true;
  if (!cover(overwritten, context, graph->node_count)) return false;
  Search search = {graph, .marks = overwritten->marks.items};
  if (call_graph_make(&search.calls, graph)) mark(&search);
  call_graph_free(&search.calls);
  vec_free(context, &search.reached);
  vec_free(context, &search.callees);
  return !failed(context);
}

bool overwritten_add(Overwritten *overwritten, const Node *node) {
  if (!cover(overwritten, node_context(node), node->id + 1)) return false;
  overwritten->marks.items[node->id] |= DOWNSTREAM;
  return true;
}

void overwritten_free(Overwritten *overwritten, Context *context) {
  vec_free(context, &overwritten->marks);
}
