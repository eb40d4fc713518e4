// The instances of functions, and what a function or a graph declares.
#include "format/fields.h"
#include "graph/function.h"
#include "graph/version.h"
#include "shapes/cache.h"

// Nested calls can ask for exponentially many instances. When those at hand hold more nodes than
// this allows, further calls share one instance that knows nothing of its arguments.
enum { INSTANCE_NODES_PER_NODE = 8, FREE_INSTANCE_NODES = 200000 };

Callee *callee_of(ShapeCache *cache, Body *function) {
  if (!vec_extend(cache->context, &cache->callees, (size_t)function->id + 1)) return NULL;
  Callee **callee = &cache->callees.items[function->id];
  if (!*callee && (*callee = ARENA_NEW(&cache->store.arena, Callee, 1)))
    **callee = (Callee){.body = function, .is_generic = function_is_generic(function)};
  return *callee;
}

void callee_reset(ShapeCache *cache, Callee *callee) {
  map_free(cache->context, &callee->instances);
  vec_free(cache->context, &callee->consumers);
  vec_free(cache->context, &callee->callers);
  cache->instance_cost -= callee->cost;
  callee->cost = 0;
}

static bool note_dependence(ShapeContext *c, Callee *callee) {
  Context *context = c->cache->context;
  if (c->instance) return vec_push(context, &callee->callers, c->instance->callee);
  return vec_push(context, &callee->consumers, c->node);
}

static Instance *add_instance(ShapeCache *cache, Callee *callee, Str key) {
  key = arena_copy(&cache->store.arena, key);
  Instance *instance = ARENA_NEW(&cache->store.arena, Instance, 1);
  if (!key.data || !instance || !map_put(cache->context, &callee->instances, key, instance))
    return NULL;
  *instance = (Instance){.callee = callee, .arguments = (const void *)key.data};
  size_t cost = 1 + callee->body->nodes.count + callee->body->arguments.count;
  callee->cost += cost;
  cache->instance_cost += cost;
  return instance;
}

static Instance *instance_for(ShapeContext *c, Callee *callee, const Facts *const *arguments,
                              size_t count) {
  ShapeCache *cache = c->cache;
  const Facts **detached = ARENA_NEW(c->scratch, const Facts *, count);
  if (!detached) return NULL;
  for (size_t i = 0; i < count; i++) detached[i] = facts_detached(c->store, arguments[i]);
  Str key = {(const char *)detached, count * sizeof(Facts *)};

  size_t budget = FREE_INSTANCE_NODES + INSTANCE_NODES_PER_NODE * (size_t)cache->graph->node_count;
  if (cache->instance_cost > budget && !map_find(&callee->instances, key))
    memset((void *)detached, 0, key.size);
  Instance *instance = map_get(&callee->instances, key);
  return instance ? instance : add_instance(cache, callee, key);
}

bool call_function(ShapeContext *c, Body *function, const Facts *const *arguments, size_t count,
                   const Findings **results) {
  *results = NULL;
  Callee *callee = function ? callee_of(c->cache, function) : NULL;
  if (!callee || !note_dependence(c, callee)) return true;
  if (callee->is_running || function->arguments.count != count) return true;
  Instance *instance = instance_for(c, callee, arguments, count);
  if (!instance) return true;
  *results = instance->results;
  if (instance->progress == DONE) return true;
  vec_push(c->cache->context, &c->cache->tasks, (Task){.instance = instance});
  return false;
}

static Str declared_argument(ShapeCache *cache, const Node *argument) {
  Callee *callee = callee_of(cache, argument->body);
  if (!callee) return (Str){0};
  Map *declared = &callee->declared_arguments;
  Str signature = declared->entries.count ? (Str){0} : callee->body->signature;
  for (Str message; wire_next_bytes(&signature, OP_DEF_INPUT, &message);) {
    Str *kept = ARENA_NEW(&cache->store.arena, Str, 1);
    if (!kept || !map_put(cache->context, declared, wire_get_bytes(message, ARG_DEF_NAME), kept))
      break;
    *kept = message;
  }
  const Str *found = map_get(declared, argument->name);
  return found ? *found : (Str){0};
}

Dims declared_held_dims(ShapeContext *c) {
  if (!(c->node->flags & NODE_ARGUMENT)) return ANY_DIMS;
  Str rest = declared_argument(c->cache, c->node), only, second;
  if (!wire_next_bytes(&rest, ARG_DEF_HANDLE_DATA, &only) ||
      wire_next_bytes(&rest, ARG_DEF_HANDLE_DATA, &second))
    return ANY_DIMS;
  Str shape = wire_get_bytes(only, DTYPE_AND_SHAPE_SHAPE);
  return shape.data ? attr_dims(c, (Attr){.kind = ATTR_SHAPE, .bytes = shape}) : ANY_DIMS;
}

int64_t shapes_graph_version(ShapeContext *c) {
  ShapeCache *cache = c->cache;
  if (cache->graph_version < 0) cache->graph_version = graph_def_version(cache->graph);
  return cache->graph_version;
}
