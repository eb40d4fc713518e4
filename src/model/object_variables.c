#include "model/object_variables.h"

#include "graph/variables.h"
#include "model/objects.h"

typedef struct {
  Arena *arena;
  Tree *object_graph;
  Tree **objects;
  size_t count;
  bool *goes; // By object.
} Removal;

static uint64_t number_in(Tree *message, uint32_t tag) {
  const Tree *field = tree_get(message, tag);
  return field ? field->value : 0;
}

static bool goes(const Removal *removal, uint64_t id) {
  return id < removal->count && removal->goes[id];
}

static bool mark_variables(Removal *removal, Checkpoint *checkpoint, const Map *keys) {
  CheckpointNames names;
  bool are_plain = checkpoint_names_read(removal->arena, &names, checkpoint);
  for (size_t i = 0; i < keys->entries.count && are_plain; i++) {
    const MapEntry *entry = map_find(&names.objects, keys->entries.items[i].key);
    size_t id = entry ? (size_t)entry->number : removal->count;
    Tree *variable = id < removal->count ? tree_get(removal->objects[id], OBJECT_VARIABLE) : NULL;
    are_plain = variable &&
                !tree_first(variable, SAVED_VARIABLE_EXPERIMENTAL_DISTRIBUTED_VARIABLE_COMPONENTS);
    if (are_plain) removal->goes[id] = true;
  }
  checkpoint_names_free(removal->arena->context, &names);
  return are_plain;
}

static void list_lost_functions(const Removal *removal, Map *lost) {
  EACH_FIELD (entry, removal->object_graph, OBJECT_GRAPH_FUNCTION) {
    size_t count;
    const uint64_t *ids = objects_captured(tree_get(entry, MAP_VALUE), &count);
    for (size_t i = 0; i < count; i++)
      if (goes(removal, ids[i]))
        map_entry(removal->arena->context, lost, tree_string(entry, MAP_KEY));
  }
}

// A tf.function goes whole, as a call could otherwise pick the wrong one of its traces.
static void mark_functions(Removal *removal) {
  Map lost = {0};
  list_lost_functions(removal, &lost);
  for (size_t i = 0; i < removal->count; i++) {
    Tree *object = removal->objects[i];
    EACH_FIELD (name, tree_get(object, OBJECT_FUNCTION), SAVED_FUNCTION_NAME)
      removal->goes[i] |= map_find(&lost, name->bytes) != NULL;
    Str bare = tree_string(tree_get(object, OBJECT_BARE_FUNCTION), BARE_FUNCTION_NAME);
    Str owner = tree_string(tree_get(object, OBJECT_CAPTURED_TENSOR), CAPTURED_TENSOR_FUNCTION);
    removal->goes[i] |= map_find(&lost, bare) || map_find(&lost, owner);
  }
  map_free(removal->arena->context, &lost);
}

// The loader itself calls the functions of a resource, and those that restore an object.
static bool can_do_without(const Removal *removal, Tree *object) {
  EACH_FIELD (child, object, OBJECT_CHILD)
    if (goes(removal, number_in(child, CHILD_ID)) &&
        (tree_get(object, OBJECT_RESOURCE) || tree_string(object, OBJECT_REGISTERED_NAME).size))
      return false;
  EACH_FIELD (entry, object, OBJECT_SAVEABLE_OBJECTS) {
    Str ids = tree_string(entry, MAP_VALUE);
    for (WireField id; wire_next(&ids, &id);)
      if (goes(removal, id.value)) return false;
  }
  return true;
}

// The checkpoint's objects have these fields too. A list closes up, in both alike.
static void unlink_from(const Removal *removal, Tree *object, bool is_list) {
  int64_t gap = 0, position;
  EACH_FIELD (child, object, OBJECT_CHILD) {
    if (goes(removal, number_in(child, CHILD_ID))) {
      tree_remove(child);
      gap++;
    } else if (is_list && gap && str_to_int(tree_string(child, CHILD_NAME), &position) &&
               position >= gap) {
      tree_set(child, CHILD_NAME,
               arena_format(removal->arena, "%lld", (long long)(position - gap)));
    }
  }
  EACH_FIELD (slot, object, OBJECT_SLOT_VARIABLES)
    if (goes(removal, number_in(slot, SLOT_VARIABLE_REFERENCE_ORIGINAL_VARIABLE_NODE_ID)) ||
        goes(removal, number_in(slot, SLOT_VARIABLE_REFERENCE_SLOT_VARIABLE_NODE_ID)))
      tree_remove(slot);
}

static bool edit_checkpoint(const Removal *removal, Graph *graph, StoredTensor stored) {
  Tree *objects =
      tree_parse(removal->arena, stored.assigned ? tensor_string(&stored.assigned->value, 0)
                                                 : checkpoint_objects(stored.checkpoint));
  size_t id = 0;
  EACH_FIELD (object, objects, TRACKABLE_OBJECT_GRAPH_NODES) {
    if (goes(removal, id)) tree_clear(object, TRACKABLE_OBJECT_ATTRIBUTES);
    unlink_from(removal, object, id < removal->count && object_is_sequence(removal->objects[id]));
    id++;
  }
  Str *text = ARENA_NEW(&graph->arena, Str, 1);
  Assignment *assignment = ARENA_NEW(&graph->arena, Assignment, 1);
  if (!text || !assignment) return false;
  *text = arena_copy(&graph->arena, tree_encode(objects));
  *assignment = (Assignment){STR(""), {DT_STRING, SHAPE_SCALAR, 1, 1, text}, NULL};
  stored.assigned = assignment;
  return !failed(graph->context) && graph_store_tensor(graph, OBJECT_GRAPH_KEY, stored);
}

static void edit_objects(const Removal *removal) {
  for (size_t i = 0; i < removal->count; i++) {
    Tree *object = removal->objects[i];
    unlink_from(removal, object, object_is_sequence(object));
    EACH_FIELD (dependency, object, OBJECT_DEPENDENCY)
      if (goes(removal, number_in(dependency, CHILD_ID))) tree_remove(dependency);
    if (removal->goes[i]) object_make_empty(object);
  }
}

bool objects_drop_variables(Graph *graph, Tree *meta, const Map *keys) {
  Removal removal = {.arena = meta->arena, .object_graph = tree_get(meta, META_GRAPH_OBJECT_GRAPH)};
  removal.objects = objects_list(meta, &removal.count);
  removal.goes = ARENA_NEW(meta->arena, bool, removal.count + 1);
  StoredTensor stored = graph_stored_tensor(graph, OBJECT_GRAPH_KEY);
  if (failed(graph->context) || !stored.checkpoint ||
      !mark_variables(&removal, stored.checkpoint, keys))
    return false;
  mark_functions(&removal);
  for (size_t i = 0; i < removal.count; i++)
    if (!removal.goes[i] && !can_do_without(&removal, removal.objects[i])) return false;
  if (!edit_checkpoint(&removal, graph, stored)) return false;
  edit_objects(&removal);
  return objects_forget_unused(meta);
}
