#include "format/model_folder.h"

#include "base/quote.h"
#include "io/path.h"

#define CHUNKED_GRAPH "saved_model.cpb"

// What TensorFlow and Keras write beside the graph.
static const char *const model_parts[] = {
    "variables", "assets", "assets.extra", "debug", FINGERPRINT, KERAS_METADATA,
};

static bool holds(Arena *arena, const char *folder, const char *name) {
  return path_exists(path_join(arena, folder, name));
}

bool model_folder_holds_graph(Arena *arena, const char *folder) {
  return holds(arena, folder, BINARY_GRAPH) || holds(arena, folder, TEXT_GRAPH);
}

bool is_model_part(const char *name) {
  for (size_t i = 0; i < COUNT_OF(model_parts); i++)
    if (strcmp(name, model_parts[i]) == 0) return true;
  return strcmp(name, BINARY_GRAPH) == 0 || strcmp(name, TEXT_GRAPH) == 0;
}

bool is_model_file_name(const char *path) {
  size_t size = path_name(path).size;
  return (size == strlen(BINARY_GRAPH) && path_name_ends_with(path, BINARY_GRAPH)) ||
         (size == strlen(TEXT_GRAPH) && path_name_ends_with(path, TEXT_GRAPH));
}

static void explain_missing_graph(Arena *arena, const char *folder) {
  Context *context = arena->context;
  if (holds(arena, folder, CHUNKED_GRAPH))
    fail(context, STATUS_BAD_INPUT, "%s: the graph is in chunks (%s), which graft does not read",
         folder, CHUNKED_GRAPH);
  Names names = {0};
  const char *inner = NULL;
  if (!failed(context)) folder_list(arena, &names, folder);
  for (size_t i = 0; i < names.count; i++)
    if (model_folder_holds_graph(arena, path_join(arena, folder, names.items[i])))
      inner = names.items[i];
  vec_free(context, &names);
  fail(context, STATUS_BAD_INPUT, "%s: not a SavedModel: the folder holds no %s or %s%s%s", folder,
       BINARY_GRAPH, TEXT_GRAPH, inner ? "; there is one in its subfolder " : "",
       inner ? QUOTED(str_from(inner)) : "");
}

const char *model_folder_find_graph(Arena *arena, const char *folder) {
  if (holds(arena, folder, BINARY_GRAPH)) return path_join(arena, folder, BINARY_GRAPH);
  if (holds(arena, folder, TEXT_GRAPH)) return path_join(arena, folder, TEXT_GRAPH);
  explain_missing_graph(arena, folder);
  return NULL;
}

const char *model_folder_around(Arena *arena, const char *graph_file) {
  if (!is_model_file_name(graph_file)) return NULL;
  const char *folder = path_parent(arena, graph_file);
  for (size_t i = 0; i < COUNT_OF(model_parts); i++)
    if (holds(arena, folder, model_parts[i])) return folder;
  return NULL;
}

bool model_folder_would_load(Arena *arena, const char *graph_file) {
  return path_name_ends_with(graph_file, ".pb") ||
         !holds(arena, path_parent(arena, graph_file), BINARY_GRAPH);
}
