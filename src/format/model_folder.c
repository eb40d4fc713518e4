#include "format/model_folder.h"

#include "base/quote.h"
#include "io/file.h"
#include "io/folder.h"
#include "io/path.h"
#include "io/staging.h"

#include <errno.h>
#include <unistd.h>

#define BINARY_GRAPH "saved_model.pb"
#define TEXT_GRAPH "saved_model.pbtxt"
#define CHUNKED_GRAPH "saved_model.cpb"
#define FINGERPRINT "fingerprint.pb"

// What TensorFlow and Keras write beside the graph. Anything else in a folder is the user's.
static const char *const model_parts[] = {
    "variables", "assets", "assets.extra", "debug", FINGERPRINT, "keras_metadata.pb",
};

static bool holds(Arena *arena, const char *folder, const char *name) {
  return path_exists(path_join(arena, folder, name));
}

static bool holds_graph(Arena *arena, const char *folder) {
  return holds(arena, folder, BINARY_GRAPH) || holds(arena, folder, TEXT_GRAPH);
}

static bool belongs_to_model(const char *name) {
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
    if (holds_graph(arena, path_join(arena, folder, names.items[i]))) inner = names.items[i];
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

// The fingerprint describes the graph that TensorFlow would load, which is the binary one if
// there are two.
static bool outdates_fingerprint(Arena *arena, const ModelSave *save, const char *folder) {
  if (!path_name_ends_with(save->path, ".pb") && holds(arena, folder, BINARY_GRAPH)) return false;
  return save->changed || !save->source_folder || !path_is_same(save->source_folder, folder);
}

bool model_file_save(Context *context, const ModelSave *save, bool as_text) {
  Arena arena = {.context = context};
  const char *folder = path_parent(&arena, save->path);
  const char *fingerprint = path_join(&arena, folder, FINGERPRINT);
  bool drops_fingerprint = outdates_fingerprint(&arena, save, folder);
  Output output;
  if (output_open(context, &output, save->path)) save->write_graph(&output, as_text, save->data);
  // In this order, the folder is a sound model at every moment: the fingerprint is optional.
  if (drops_fingerprint && output_sync(&output) && unlink(fingerprint) != 0 && errno != ENOENT)
    fail_on_file(context, fingerprint, "remove");
  output_finish(&output);
  arena_free(&arena);
  return !failed(context);
}

static bool is_copied_from_source(const ModelSave *save, const char *name) {
  if (strcmp(name, FINGERPRINT) == 0) return !save->changed;
  if (strcmp(name, "variables") == 0 || strcmp(name, "keras_metadata.pb") == 0)
    return !save->omits_checkpoint;
  if (strcmp(name, BINARY_GRAPH) == 0) return false;
  return !save->source_file || !str_is(path_name(save->source_file), name);
}

static void copy_source(Staging *staging, const ModelSave *save) {
  Arena *arena = staging->arena;
  FolderCopy copy = {path_resolve(arena, save->source_folder), staging->path, staging->target,
                     .is_rescue = false};
  Names names = {0};
  if (folder_list(arena, &names, save->source_folder)) {
    size_t kept = 0;
    for (size_t i = 0; i < names.count; i++)
      if (is_copied_from_source(save, names.items[i])) names.items[kept++] = names.items[i];
    names.count = kept;
    folder_copy(arena->context, &copy, &names);
  }
  vec_free(arena->context, &names);
}

// The model in the target is replaced, but what the user keeps beside it stays.
static void keep_user_files(Staging *staging) {
  Arena *arena = staging->arena;
  FolderCopy copy = {staging->target, staging->path, staging->target, .is_rescue = true};
  Names names = {0};
  if (folder_list(arena, &names, staging->target)) {
    for (size_t i = names.count; i-- > 0;)
      if (belongs_to_model(names.items[i])) names.items[i] = names.items[--names.count];
    folder_copy(arena->context, &copy, &names);
  }
  vec_free(arena->context, &names);
}

static void write_whole_folder(Arena *arena, const ModelSave *save) {
  Staging staging;
  if (staging_open(arena, &staging, save->path)) {
    Output output;
    if (output_open(arena->context, &output, path_join(arena, staging.path, BINARY_GRAPH))) {
      output.name = path_join(arena, save->path, BINARY_GRAPH);
      save->write_graph(&output, false, save->data);
    }
    if (output_finish(&output) && save->source_folder) copy_source(&staging, save);
    if (!failed(arena->context) && path_exists(staging.target)) keep_user_files(&staging);
  }
  staging_finish(&staging);
}

static bool check_replaceable(Arena *arena, const ModelSave *save) {
  Context *context = arena->context;
  if (!path_is_folder(save->path))
    return access(path_follow_links(arena, save->path), F_OK) != 0 ||
           fail(context, STATUS_USAGE,
                "%s: a name without an extension asks for a SavedModel folder, but this is a file",
                save->path);
  if (holds_graph(arena, save->path)) {
    const char *source = save->source_folder ? path_resolve(arena, save->source_folder) : "";
    return !path_is_within(source, path_resolve(arena, save->path)) ||
           fail(context, STATUS_USAGE, "%s: will not replace a folder that holds the input",
                save->path);
  }
  Names names = {0};
  if (folder_list(arena, &names, save->path) && names.count)
    fail(context, STATUS_USAGE,
         "%s: will not replace a folder that is neither empty nor a SavedModel", save->path);
  vec_free(context, &names);
  return !failed(context);
}

// When no other file is to change, one rename does it, and a shell that is in the folder stays.
static bool only_graph_changes(Arena *arena, const ModelSave *save) {
  return save->source_folder ? path_is_same(save->source_folder, save->path)
                             : holds_graph(arena, save->path);
}

bool model_folder_check(Arena *arena, const ModelSave *save) {
  return only_graph_changes(arena, save) || check_replaceable(arena, save);
}

bool model_folder_save(Context *context, const ModelSave *save) {
  Arena arena = {.context = context};
  if (only_graph_changes(&arena, save)) {
    ModelSave file = *save;
    file.path = model_folder_find_graph(&arena, save->path);
    if (file.path) model_file_save(context, &file, path_name_ends_with(file.path, ".pbtxt"));
  } else if (check_replaceable(&arena, save)) {
    write_whole_folder(&arena, save);
  }
  arena_free(&arena);
  return !failed(context);
}
