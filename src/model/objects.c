#include "model/objects.h"

static Tree *objects_of(Tree *meta) {
  return tree_get(meta, META_GRAPH_OBJECT_GRAPH);
}

static Tree *child_object(Tree *meta, Tree *reference) {
  const Tree *id = tree_get(reference, CHILD_ID);
  uint64_t left = id ? id->value : 0;
  EACH_FIELD (object, objects_of(meta), OBJECT_GRAPH_OBJECT)
    if (left-- == 0) return object;
  return NULL;
}

static Tree *child_named(Tree *meta, Tree *parent, Str name) {
  EACH_FIELD (reference, parent, OBJECT_CHILD)
    if (str_equal(tree_string(reference, CHILD_NAME), name)) return child_object(meta, reference);
  return NULL;
}

static Tree *signature_map(Tree *meta) {
  return child_named(meta, tree_first(objects_of(meta), OBJECT_GRAPH_OBJECT), STR("signatures"));
}

SignatureObject objects_signature(const Graph *graph, Tree *meta, Str name) {
  Tree *bare = tree_get(child_named(meta, signature_map(meta), name), OBJECT_BARE_FUNCTION);
  Str function = tree_string(bare, SAVED_FUNCTION_NAME);
  SignatureObject found = {graph_function(graph, function), bare,
                           tree_lookup(objects_of(meta), OBJECT_GRAPH_FUNCTION, function)};
  return found.function && found.concrete ? found : (SignatureObject){0};
}

// Where an object of each kind names functions.
static const struct {
  uint32_t kind, name;
} function_fields[] = {
    {OBJECT_FUNCTION, SAVED_FUNCTION_NAME},
    {OBJECT_BARE_FUNCTION, SAVED_FUNCTION_NAME},
    {OBJECT_CAPTURED_TENSOR, CAPTURED_TENSOR_FUNCTION},
};

typedef VEC(Tree *) Trees;

static void list_function_names(Tree *meta, Trees *names) {
  EACH_FIELD (object, objects_of(meta), OBJECT_GRAPH_OBJECT)
    for (size_t i = 0; i < COUNT_OF(function_fields); i++)
      EACH_FIELD (name, tree_get(object, function_fields[i].kind), function_fields[i].name)
        (void)vec_push(meta->arena->context, names, name);
}

// Objects are known by their positions, so one that is dropped leaves an empty one in its place.
static void empty_function_object(Tree *object) {
  tree_clear(object, OBJECT_BARE_FUNCTION);
  tree_clear(object, OBJECT_DEPENDENCY);
  tree_set(tree_set(object, OBJECT_USER, STR("")), USER_IDENTIFIER, STR("_generic_user_object"));
}

// A signature's function may also be an attribute of some other object.
static void empty_orphaned_functions(Tree *meta) {
  size_t count = 0, position = 0;
  EACH_FIELD (object, objects_of(meta), OBJECT_GRAPH_OBJECT) count++;
  bool *has_parent = ARENA_NEW(meta->arena, bool, count + 1);
  if (!has_parent) return;
  has_parent[0] = true;
  EACH_FIELD (object, objects_of(meta), OBJECT_GRAPH_OBJECT)
    EACH_FIELD (reference, object, OBJECT_CHILD) {
      const Tree *id = tree_get(reference, CHILD_ID);
      if (id && id->value < count) has_parent[id->value] = true;
    }
  EACH_FIELD (object, objects_of(meta), OBJECT_GRAPH_OBJECT)
    if (!has_parent[position++] && tree_get(object, OBJECT_BARE_FUNCTION))
      empty_function_object(object);
}

static void forget_unused_functions(Tree *meta) {
  Context *context = meta->arena->context;
  Trees names = {0};
  Map used = {0};
  list_function_names(meta, &names);
  for (size_t i = 0; i < names.count; i++) map_entry(context, &used, names.items[i]->bytes);
  EACH_FIELD (entry, objects_of(meta), OBJECT_GRAPH_FUNCTION)
    if (!map_find(&used, tree_string(entry, MAP_KEY))) tree_remove(entry);
  map_free(context, &used);
  vec_free(context, &names);
}

bool objects_keep_signature(Tree *meta, Str name) {
  bool has_dropped = false;
  EACH_FIELD (reference, signature_map(meta), OBJECT_CHILD) {
    if (str_equal(tree_string(reference, CHILD_NAME), name)) continue;
    tree_remove(reference);
    has_dropped = true;
  }
  if (has_dropped) {
    empty_orphaned_functions(meta);
    forget_unused_functions(meta);
  }
  return meta && !failed(meta->arena->context);
}

bool objects_substitute(Tree *meta, const Map *substitutes) {
  if (!meta) return false;
  Context *context = meta->arena->context;
  Trees names = {0};
  list_function_names(meta, &names);
  EACH_FIELD (entry, objects_of(meta), OBJECT_GRAPH_FUNCTION)
    EACH_FIELD (key, entry, MAP_KEY) (void)vec_push(context, &names, key);
  EACH_FIELD (entry, tree_get(meta, META_GRAPH_INFO), META_INFO_ALIAS)
    EACH_FIELD (key, entry, MAP_KEY) (void)vec_push(context, &names, key);
  for (size_t i = 0; i < names.count; i++) {
    const Body *substitute = map_get(substitutes, names.items[i]->bytes);
    if (!substitute) continue;
    names.items[i]->bytes = substitute->name;
    names.items[i]->whole = (Str){0};
  }
  vec_free(context, &names);
  return !failed(context);
}

// NOLINTNEXTLINE(misc-no-recursion): a checked message is at most WIRE_MAX_DEPTH deep.
void structure_set_shape(Tree *structure, Str name, Str shape) {
  Tree *spec = tree_get(structure, STRUCTURE_TENSOR_SPEC);
  if (spec && str_equal(tree_string(spec, TENSOR_SPEC_NAME), name))
    tree_set(spec, TENSOR_SPEC_SHAPE, shape);
  EACH_FIELD (item, tree_get(structure, STRUCTURE_TUPLE), LIST_ITEM)
    structure_set_shape(item, name, shape);
  EACH_FIELD (item, tree_get(structure, STRUCTURE_LIST), LIST_ITEM)
    structure_set_shape(item, name, shape);
  EACH_FIELD (entry, tree_get(structure, STRUCTURE_DICT), LIST_ITEM) {
    Tree *item = tree_get(entry, MAP_VALUE);
    if (str_equal(tree_string(entry, MAP_KEY), name))
      tree_set(tree_get(item, STRUCTURE_TENSOR_SPEC), TENSOR_SPEC_SHAPE, shape);
    else
      structure_set_shape(item, name, shape);
  }
}
