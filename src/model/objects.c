#include "model/objects.h"

bool graph_has_objects(const Graph *graph) {
  return wire_get_bytes(graph->meta_graph, META_GRAPH_OBJECT_GRAPH).data;
}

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

Tree *objects_concrete(Tree *meta, Str function) {
  return tree_lookup(objects_of(meta), OBJECT_GRAPH_FUNCTION, function);
}

SignatureObject objects_signature(const Graph *graph, Tree *meta, Str name) {
  Tree *bare = tree_get(child_named(meta, signature_map(meta), name), OBJECT_BARE_FUNCTION);
  Str function = tree_string(bare, SAVED_FUNCTION_NAME);
  SignatureObject found = {graph_function(graph, function), bare, objects_concrete(meta, function)};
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

static void list_function_names(Tree *meta, Trees *names) {
  EACH_FIELD (object, objects_of(meta), OBJECT_GRAPH_OBJECT)
    for (size_t i = 0; i < COUNT_OF(function_fields); i++)
      EACH_FIELD (name, tree_get(object, function_fields[i].kind), function_fields[i].name)
        (void)vec_push(meta->arena->context, names, name);
}

bool object_is_of_kind(Tree *object, const char *identifier) {
  return str_is(tree_string(tree_get(object, OBJECT_USER), USER_IDENTIFIER), identifier);
}

bool object_is_sequence(Tree *object) {
  return object_is_of_kind(object, "trackable_list_wrapper") ||
         object_is_of_kind(object, "trackable_tuple_wrapper");
}

void object_make_empty(Tree *object) {
  static const uint32_t fields[] = {OBJECT_VARIABLE, OBJECT_FUNCTION, OBJECT_BARE_FUNCTION,
                                    OBJECT_CAPTURED_TENSOR, OBJECT_DEPENDENCY};
  for (size_t i = 0; i < COUNT_OF(fields); i++) tree_clear(object, fields[i]);
  tree_set(tree_set(object, OBJECT_USER, STR("")), USER_IDENTIFIER, STR("_generic_user_object"));
}

// A signature's function may also be an attribute of some other object.
static void empty_orphaned_functions(Tree *meta) {
  size_t count;
  Tree **objects = objects_list(meta, &count);
  bool *has_parent = ARENA_NEW(meta->arena, bool, count + 1);
  if (!has_parent) return;
  for (size_t i = 0; i < count; i++) {
    EACH_FIELD (reference, objects[i], OBJECT_CHILD) {
      const Tree *id = tree_get(reference, CHILD_ID);
      if (id && id->value < count) has_parent[id->value] = true;
    }
    // An object names the functions that save and restore it by their ids alone.
    EACH_FIELD (entry, objects[i], OBJECT_SAVEABLE_OBJECTS)
      for (Str rest = tree_string(entry, MAP_VALUE); rest.size;) {
        WireField id;
        if (!wire_next(&rest, &id)) break;
        if (id.value < count) has_parent[id.value] = true;
      }
  }
  for (size_t i = 1; i < count; i++)
    if (!has_parent[i] && tree_get(objects[i], OBJECT_BARE_FUNCTION)) object_make_empty(objects[i]);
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

bool objects_forget_unused(Tree *meta) {
  if (!objects_of(meta)) return meta && !failed(meta->arena->context);
  EACH_FIELD (reference, signature_map(meta), OBJECT_CHILD)
    if (!tree_lookup(meta, META_GRAPH_SIGNATURE, tree_string(reference, CHILD_NAME)))
      tree_remove(reference);
  empty_orphaned_functions(meta);
  forget_unused_functions(meta);
  return !failed(meta->arena->context);
}

bool objects_signature_names(Tree *meta, Trees *names) {
  EACH_FIELD (reference, signature_map(meta), OBJECT_CHILD)
    if (tree_get(reference, CHILD_NAME))
      (void)vec_push(meta->arena->context, names, tree_get(reference, CHILD_NAME));
  return meta && !failed(meta->arena->context);
}

// The parent's child of this name becomes a new object.
static Tree *add_child(Tree *meta, Tree *parent, Str name) {
  uint64_t id = 0;
  EACH_FIELD (object, objects_of(meta), OBJECT_GRAPH_OBJECT) id++;
  EACH_FIELD (reference, parent, OBJECT_CHILD)
    if (str_equal(tree_string(reference, CHILD_NAME), name)) tree_remove(reference);
  Tree *reference = tree_add(parent, OBJECT_CHILD, STR(""));
  tree_set_number(reference, CHILD_ID, id);
  tree_add(reference, CHILD_NAME, name);
  return tree_add(objects_of(meta), OBJECT_GRAPH_OBJECT, STR(""));
}

SignatureObject objects_replace_signature(Tree *meta, Str name, Body *function) {
  Tree *map = signature_map(meta);
  if (!map) {
    if (meta)
      fail(meta->arena->context, STATUS_DECLINED, "the object graph has no place for signatures");
    return (SignatureObject){0};
  }
  Tree *bare = tree_add(add_child(meta, map, name), OBJECT_BARE_FUNCTION, STR(""));
  tree_add(bare, BARE_FUNCTION_NAME, function->name);
  return (SignatureObject){function, bare,
                           tree_insert(objects_of(meta), OBJECT_GRAPH_FUNCTION, function->name)};
}

uint64_t *objects_captured(Tree *concrete, size_t *count) {
  *count = 0;
  if (!concrete) return NULL;
  WireNumbers start = {.rest = tree_encode(concrete), .tag = SAVED_CONCRETE_FUNCTION_BOUND_INPUTS};
  uint64_t *ids = ARENA_NEW(concrete->arena, uint64_t, start.rest.size + 1);
  while (ids && wire_next_number(&start, &ids[*count])) ++*count;
  return ids;
}

void objects_add_capture(Tree *concrete, uint64_t id) {
  Tree *field = tree_add(concrete, SAVED_CONCRETE_FUNCTION_BOUND_INPUTS, (Str){0});
  if (field) field->value = id;
}

Tree **objects_list(Tree *meta, size_t *count) {
  size_t found = 0;
  *count = 0;
  EACH_FIELD (object, objects_of(meta), OBJECT_GRAPH_OBJECT) found++;
  Tree **objects = meta ? ARENA_NEW(meta->arena, Tree *, found + 1) : NULL;
  if (objects)
    EACH_FIELD (object, objects_of(meta), OBJECT_GRAPH_OBJECT) objects[(*count)++] = object;
  return objects;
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
