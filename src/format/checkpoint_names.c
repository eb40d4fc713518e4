#include "format/checkpoint_names.h"

#include "format/fields.h"
#include "proto/tensor.pb-c.h"

#define AVERAGE_SUFFIX STR("/ExponentialMovingAverage")

static void claim(Arena *arena, Map *map, Str text, Str answer) {
  MapEntry *entry = text.size ? map_entry(arena->context, map, text) : NULL;
  if (!entry) return;
  Str *known = entry->pointer;
  if (known && !str_equal(*known, answer)) *known = (Str){0};
  if (!known && (known = entry->pointer = ARENA_NEW(arena, Str, 1))) *known = answer;
}

// tf.train calls the average of w "w/ExponentialMovingAverage", and Keras "Adam/average/w".
static Str averaged_name(Str name) {
  if (str_ends_with(name, AVERAGE_SUFFIX)) return str_take(name, name.size - AVERAGE_SUFFIX.size);
  str_split(&name, '/');
  return str_is(str_split(&name, '/'), "average") ? name : STR("");
}

static void add_attribute(Arena *arena, CheckpointNames *names, Str attribute, int64_t object) {
  Str name = wire_get_bytes(attribute, SERIALIZED_TENSOR_FULL_NAME);
  Str key = wire_get_bytes(attribute, SERIALIZED_TENSOR_CHECKPOINT_KEY);
  MapEntry *entry = map_entry(arena->context, &names->objects, key);
  if (entry) entry->number = object;
  if (name.size) claim(arena, &names->names, key, name);
  claim(arena, &names->keys, name, key);
  claim(arena, &names->averages, averaged_name(name), key);
}

Str checkpoint_objects(Checkpoint *checkpoint) {
  CheckpointTensor tensor;
  uint64_t size;
  bool is_text = checkpoint_has(checkpoint, OBJECT_GRAPH_KEY) &&
                 checkpoint_read(checkpoint, OBJECT_GRAPH_KEY, &tensor) &&
                 tensor.dtype == TENSORFLOW__DATA_TYPE__DT_STRING && tensor.element_count == 1 &&
                 wire_read_varint(&tensor.content, &size);
  return is_text ? tensor.content : STR("");
}

bool checkpoint_names_read(Arena *arena, CheckpointNames *names, Checkpoint *checkpoint) {
  *names = (CheckpointNames){.checkpoint = checkpoint};
  if (!checkpoint) return !failed(arena->context);
  for (size_t i = 0; i < checkpoint_count(checkpoint); i++) {
    Str key = checkpoint_key(checkpoint, i), inner_key = key;
    str_split(&inner_key, '/');
    if (str_contains(inner_key, STR("/.ATTRIBUTES/"))) claim(arena, &names->keys, inner_key, key);
    if (str_ends_with(key, AVERAGE_SUFFIX)) claim(arena, &names->averages, averaged_name(key), key);
  }
  Str objects = checkpoint_objects(checkpoint);
  int64_t id = 0;
  for (Str object; wire_next_bytes(&objects, TRACKABLE_OBJECT_GRAPH_NODES, &object); id++)
    for (Str attribute; wire_next_bytes(&object, TRACKABLE_OBJECT_ATTRIBUTES, &attribute);)
      add_attribute(arena, names, attribute, id);
  return !failed(arena->context);
}

void checkpoint_names_free(Context *context, CheckpointNames *names) {
  map_free(context, &names->objects);
  map_free(context, &names->names);
  map_free(context, &names->keys);
  map_free(context, &names->averages);
}

Str checkpoint_names_get(const Map *map, Str text) {
  const Str *answer = map_get(map, text);
  return answer ? *answer : (Str){0};
}

Str checkpoint_find_key(const CheckpointNames *names, Str text) {
  if (text.size && checkpoint_has(names->checkpoint, text)) return text;
  return checkpoint_names_get(&names->keys, text);
}
