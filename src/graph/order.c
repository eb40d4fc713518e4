// Topological order and the search for cycles, by Tarjan's algorithm. It walks from consumers to
// producers, without recursion, and leaves out the edges that close TensorFlow 1 loops.
#include "graph/internal.h"
#include "graph/journal.h"

enum { SHOWN_STEPS = 8 };

#define CLOSED UINT32_MAX

typedef struct {
  Node *node;
  uint32_t next_edge;
  uint32_t earliest; // The least rank of an open node that it reaches.
} Frame;

typedef struct Search {
  Graph *graph;
  uint32_t *ranks; // By node id: 0, then its position in `open` from 1, then CLOSED.
  VEC(Frame) path;
  NodeList open, closed; // The latter ends up in topological order.
  void (*on_knot)(const struct Search *search, Node *const *nodes, size_t count);
  FaultHandler handler;
  void *data;
} Search;

// The ranks stay with the graph, all zero, so that searching one small function costs little.
static bool search_start(Search *search, Graph *graph) {
  search->graph = graph;
  size_t missing = graph->node_count - graph->search_ranks.count;
  if (!vec_reserve(graph->context, &graph->search_ranks, missing)) return false;
  search->ranks = graph->search_ranks.items;
  if (missing)
    memset(search->ranks + graph->search_ranks.count, 0, missing * sizeof *search->ranks);
  graph->search_ranks.count += missing;
  return true;
}

static bool search_finish(Search *search) {
  Context *context = search->graph->context;
  for (size_t i = 0; i < search->open.count; i++) search->ranks[search->open.items[i]->id] = 0;
  for (size_t i = 0; i < search->closed.count; i++) search->ranks[search->closed.items[i]->id] = 0;
  vec_free(context, &search->path);
  vec_free(context, &search->open);
  vec_free(context, &search->closed);
  return !failed(context);
}

static bool can_follow(const Node *producer) {
  return !node_is_pseudo(producer) && !node_has_trait(producer, TRAIT_NEXT_ITERATION);
}

static void enter(Search *search, Node *node) {
  Context *context = search->graph->context;
  if (!vec_push(context, &search->open, node)) return;
  search->ranks[node->id] = (uint32_t)search->open.count;
  (void)vec_push(context, &search->path, (Frame){node, 0, search->ranks[node->id]});
}

static bool uses_itself(const Node *node) {
  for (uint32_t i = 0; i < node_edge_count(node); i++)
    if (node->inputs[i].producer == node) return can_follow(node);
  return false;
}

static void close_component(Search *search, size_t first) {
  size_t count = search->open.count - first;
  if (!vec_reserve(search->graph->context, &search->closed, count)) return;
  if (search->on_knot && (count > 1 || uses_itself(search->open.items[first])))
    search->on_knot(search, search->open.items + first, count);
  while (search->open.count > first) {
    Node *node = vec_pop(&search->open);
    search->ranks[node->id] = CLOSED;
    search->closed.items[search->closed.count++] = node;
  }
}

static void search_from(Search *search, Node *root) {
  if (search->ranks[root->id] || failed(search->graph->context)) return;
  for (enter(search, root); search->path.count && keep_going(search->graph->context);) {
    Frame *frame = &vec_last(&search->path);
    if (frame->next_edge < node_edge_count(frame->node)) {
      Node *producer = frame->node->inputs[frame->next_edge++].producer;
      if (!can_follow(producer)) continue;
      uint32_t rank = search->ranks[producer->id];
      if (rank == 0)
        enter(search, producer);
      else if (rank < frame->earliest)
        frame->earliest = rank;
      continue;
    }
    Frame done = vec_pop(&search->path);
    if (done.earliest == search->ranks[done.node->id])
      close_component(search, done.earliest - 1);
    else if (done.earliest < vec_last(&search->path).earliest)
      vec_last(&search->path).earliest = done.earliest;
  }
}

static bool search_body(Search *search, const Body *body) {
  if (!search_start(search, body->graph)) return false;
  EACH_NODE (node, body) search_from(search, node);
  return !failed(body->graph->context);
}

bool body_topological_order(const Body *body, NodeList *order) {
  Search search = {0};
  if (search_body(&search, body) && vec_reserve(body->graph->context, order, search.closed.count))
    for (size_t i = 0; i < search.closed.count; i++)
      order->items[order->count++] = search.closed.items[i];
  return search_finish(&search);
}

// The node's first input within the knot that starts at `first`.
static Node *input_in_knot(const Search *search, const Node *node, const Node *first) {
  for (uint32_t i = 0;; i++) {
    Node *producer = node->inputs[i].producer;
    uint32_t rank = search->ranks[producer->id];
    if (can_follow(producer) && rank >= search->ranks[first->id] && rank != CLOSED) return producer;
  }
}

static void report_knot(const Search *search, Node *const *nodes, size_t count) {
  Node *start = nodes[0];
  for (; !(start->flags & NODE_MARKED); start = input_in_knot(search, start, nodes[0]))
    start->flags |= NODE_MARKED;
  for (size_t i = 0; i < count; i++) nodes[i]->flags &= ~(uint32_t)NODE_MARKED;

  Buffer text = {.context = search->graph->context};
  buffer_format(&text, "it is part of a cycle: %s", QUOTED(start->name));
  const Node *node = start;
  size_t steps = 0;
  do {
    node = input_in_knot(search, node, nodes[0]);
    if (++steps <= SHOWN_STEPS || node == start)
      buffer_format(&text, "%s %s", steps == 1 ? " needs" : ", which needs", QUOTED(node->name));
    else if (steps == SHOWN_STEPS + 1)
      buffer_append(&text, STR(", ..."));
  } while (node != start);
  buffer_push(&text, '\0');
  if (!failed(text.context)) search->handler(search->data, start, FAULT_CYCLE, text.data);
  buffer_free(&text);
}

bool body_find_cycles(const Body *body, FaultHandler handler, void *data) {
  if (body->backward_edges == 0) return true;
  Search search = {.on_knot = report_knot, .handler = handler, .data = data};
  search_body(&search, body);
  return search_finish(&search);
}

static void mark_knot(const Search *search, Node *const *nodes, size_t count) {
  (void)search;
  for (size_t i = 0; i < count; i++) nodes[i]->flags |= NODE_LOADED_IN_CYCLE;
}

bool mark_loaded_cycles(Body *body) {
  if (body->backward_edges == 0) return true;
  Search search = {.on_knot = mark_knot};
  search_body(&search, body);
  return search_finish(&search);
}

static void report_new_knot(const Search *search, Node *const *nodes, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (nodes[i]->flags & NODE_LOADED_IN_CYCLE) return;
  report_knot(search, nodes, count);
}

static void fail_on_cycle(void *data, const Node *node, Fault fault, const char *text) {
  (void)data;
  (void)fault;
  node_fail(node, STATUS_FAILED, "%s", text);
}

bool check_new_cycles(Graph *graph, size_t first_edit) {
  if (graph->bodies.count == 1 && graph->main->backward_edges == 0) return !failed(graph->context);
  Search search = {.graph = graph, .on_knot = report_new_knot, .handler = fail_on_cycle};
  for (size_t i = first_edit; i < graph->journal->edits.count && !failed(graph->context); i++) {
    const Edit *edit = &graph->journal->edits.items[i];
    if (edit->kind != EDIT_SET_EDGE && edit->kind != EDIT_PUSH_EDGE && edit->kind != EDIT_SET_OP)
      continue;
    Node *node = edit_node(graph, edit);
    if (node->body->backward_edges == 0 || !node_is_live(node) || node_is_pseudo(node)) continue;
    if (search.ranks || search_start(&search, graph)) search_from(&search, node);
  }
  return search_finish(&search);
}
