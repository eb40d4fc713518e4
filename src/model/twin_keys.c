#include "model/twin_keys.h"

#include "graph/as_loaded.h"
#include "model/entrances.h"

// By object. Its key has no data when it has none.
static Str *keys_of_objects(Arena *arena, Graph *graph, size_t count) {
  Str *keys = ARENA_NEW(arena, Str, count + 1);
  CheckpointNames names;
  checkpoint_names_read(arena, &names, graph_stored_tensor(graph, OBJECT_GRAPH_KEY).checkpoint);
  for (size_t i = 0; keys && i < names.objects.entries.count; i++) {
    const MapEntry *entry = &names.objects.entries.items[i];
    if ((size_t)entry->number < count) keys[entry->number] = entry->key;
  }
  checkpoint_names_free(arena->context, &names);
  return keys;
}

// Only the signatures' calls show which node stands for which object, and edits may have hidden it.
bool find_twin_keys(Arena *arena, Map *twins, Graph *graph, const Restored *restored) {
  Context *context = graph->context;
  AsLoaded loaded = {.edited = graph};
  Graph *original = !failed(context) && graph_has_objects(graph) ? as_loaded(&loaded) : NULL;
  size_t count = 0, object_count = 0;
  Tree *meta = original ? meta_open(arena, original) : NULL;
  const Signature *signatures = meta ? graph_signatures(arena, original, &count) : NULL;
  Str *keys =
      objects_list(meta, &object_count) ? keys_of_objects(arena, graph, object_count) : NULL;
  for (size_t i = 0; keys && i < count && !failed(context); i++) {
    Entrances found = entrances_compare(original, meta, &signatures[i]);
    for (size_t j = 0; j < found.capture_count && found.agreement == ENTRANCES_AGREE; j++) {
      const Node *node = found.captured_values[j].node;
      uint64_t object = found.captured_objects[j];
      if (node && restored[node->id].key.data && object < object_count && keys[object].data &&
          !str_equal(keys[object], restored[node->id].key))
        map_put(context, twins, restored[node->id].key, &keys[object]);
    }
  }
  as_loaded_free(&loaded);
  return !failed(context);
}
