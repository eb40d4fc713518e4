// Keeps findings true while the graph changes.
//
// An edit only puts its node on a list. The next question infers the listed nodes again, and most
// come out as before, so nothing downstream is touched. A real change is followed for a few steps
// in the hope that it fades; past that, all that depends on it is forgotten until it is asked for.
#include "shapes/cache.h"

enum {
  RECHECKS_PER_EDIT = 16,
  // A wider node could be edited once for each of its inputs, and read them all each time.
  MOST_RECHECKED_INPUTS = 64,
};

static Entry *finished_entry(const ShapeCache *cache, const Node *node) {
  Entry *entry = node->id < cache->own.count ? &cache->own.items[node->id] : NULL;
  return entry && entry->progress == DONE ? entry : NULL;
}

static void list_node(ShapeCache *cache, const Node *node) {
  Entry *entry = finished_entry(cache, node);
  if (!entry || entry->is_edited) return;
  entry->is_edited = true;
  entry->next_edited = cache->edited;
  cache->edited = node->id + 1;
}

static void list_callee(ShapeCache *cache, Callee *callee) {
  if (!callee || callee->is_edited) return;
  callee->is_edited = true;
  callee->next_edited = cache->edited_callees;
  cache->edited_callees = callee;
}

static void on_change(void *data, const Node *node) {
  ShapeCache *cache = data;
  if (cache->is_busy) fail(cache->context, STATUS_FAILED, "a shape function cannot edit the graph");
  list_node(cache, node);
  cache->recheck_budget += RECHECKS_PER_EDIT;
  if (node->body->id < cache->callees.count)
    list_callee(cache, cache->callees.items[node->body->id]);
}

static void forget_node(ShapeCache *cache, Node *node) {
  Entry *entry = finished_entry(cache, node);
  if (entry && vec_push(cache->context, &cache->forgotten, node)) entry->progress = UNSEEN;
}

static void forget_from(ShapeCache *cache, Node *node) {
  forget_node(cache, node);
  while (cache->forgotten.count) {
    const Node *producer = vec_pop(&cache->forgotten);
    EACH_USE (use, producer)
      if (use->port != PORT_CONTROL && has_rule(cache, use->consumer))
        forget_node(cache, use->consumer);
  }
}

static void forget_edited_callees(ShapeCache *cache) {
  while (cache->edited_callees) {
    Callee *callee = cache->edited_callees;
    cache->edited_callees = callee->next_edited;
    for (size_t i = 0; i < callee->consumers.count; i++)
      forget_from(cache, callee->consumers.items[i]);
    for (size_t i = 0; i < callee->callers.count; i++) list_callee(cache, callee->callers.items[i]);
    callee_reset(cache, callee);
    callee->is_edited = false;
  }
}

static void recheck(ShapeCache *cache, Node *node, Entry *entry) {
  bool is_cheap = node->input_count <= MOST_RECHECKED_INPUTS && cache->recheck_budget > 0;
  if (!is_cheap || !node_is_live(node) || !node->uses) {
    forget_from(cache, node);
    return;
  }
  cache->recheck_budget--;
  const Findings *before = entry->findings;
  entry->progress = UNSEEN;
  if (evaluate(cache, node) == before) return;
  EACH_USE (use, node)
    if (use->port != PORT_CONTROL) list_node(cache, use->consumer);
}

static void catch_up(ShapeCache *cache) {
  forget_edited_callees(cache);
  while (cache->edited && keep_going(cache->context)) {
    uint32_t id = cache->edited - 1;
    Entry *entry = &cache->own.items[id];
    cache->edited = entry->next_edited;
    entry->is_edited = false;
    if (entry->progress == DONE) recheck(cache, graph_node_by_id(cache->graph, id), entry);
  }
  cache->recheck_budget = 0;
}

// Keeps the store, which earlier answers point into.
static void forget_everything(ShapeCache *cache) {
  for (size_t i = 0; i < cache->callees.count; i++) {
    Callee *callee = cache->callees.items[i];
    if (!callee) continue;
    callee_reset(cache, callee);
    map_free(cache->context, &callee->declared_arguments);
  }
  cache->own.count = cache->called.count = cache->callees.count = 0;
  cache->tasks.count = cache->forgotten.count = 0;
  cache->edited = 0;
  cache->edited_callees = NULL;
  cache->registry_version = cache->graph->registry_version;
  cache->is_spoiled = false;
}

static void release(void *data) {
  ShapeCache *cache = data;
  Context *context = cache->context;
  forget_everything(cache);
  vec_free(context, &cache->own);
  vec_free(context, &cache->called);
  vec_free(context, &cache->callees);
  vec_free(context, &cache->tasks);
  vec_free(context, &cache->forgotten);
  vec_free(context, &cache->rule_call.outputs);
  buffer_free(&cache->encoded);
  map_free(context, &cache->store.stored);
  arena_free(&cache->store.arena);
  arena_free(&cache->scratch);
  mem_free(context, cache);
}

static ShapeCache *cache_of(Graph *graph) {
  if (graph->shape_cache.data) return graph->shape_cache.data;
  Context *context = graph->context;
  ShapeCache *cache = mem_alloc(context, sizeof *cache);
  if (!cache) return NULL;
  *cache = (ShapeCache){
      .graph = graph,
      .context = context,
      .store.arena.context = context,
      .scratch.context = context,
      .encoded.context = context,
      .graph_version = -1,
  };
  graph->shape_cache = (GraphCache){cache, on_change, release};
  return cache;
}

const Findings *cache_findings(Node *node) {
  if (!node || failed(node_context(node))) return NULL;
  Graph *graph = node->body->graph;
  ShapeCache *cache = cache_of(graph);
  if (!cache) return NULL;
  if (cache->is_busy) {
    fail(cache->context, STATUS_FAILED, "a shape function cannot ask for other values' shapes");
    return NULL;
  }
  if (cache->is_spoiled || cache->registry_version != graph->registry_version)
    forget_everything(cache);

  cache->is_busy = true;
  if (vec_extend(cache->context, &cache->own, graph->node_count)) catch_up(cache);
  const Findings *findings = failed(cache->context) ? NULL : evaluate(cache, node);
  cache->is_busy = false;
  cache->is_spoiled = failed(cache->context);
  return cache->is_spoiled ? NULL : findings;
}
