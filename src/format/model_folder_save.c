// Writes a SavedModel's folder.
#include "format/model_folder.h"
#include "io/file.h"
#include "io/path.h"
#include "io/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { NEW_FOLDER_MODE = 0777 };

static bool is_in_place(const Destination *destination) {
  return destination->base && path_is_same(destination->base, destination->folder);
}

static bool check_unprotected(Context *context, const char *path) {
  return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 || errno == ENOENT ||
         fail_on_file(context, path, "write");
}

static bool check_variables_unprotected(Arena *arena, const char *folder) {
  const char *variables = path_join(arena, folder, "variables");
  Names names = {0};
  if (path_is_folder(variables) && check_unprotected(arena->context, variables))
    folder_list(arena, &names, variables);
  for (size_t i = 0; i < names.count; i++)
    check_unprotected(arena->context, path_join(arena, variables, names.items[i]));
  vec_free(arena->context, &names);
  return !failed(arena->context);
}

// All that lies there is copied into each later output.
static bool is_among_assets(Arena *arena, const Destination *destination) {
  const char *parent = path_resolve(arena, path_parent(arena, destination->folder));
  const char *base = path_resolve(arena, destination->base);
  return path_is_within(parent, path_join(arena, base, "assets")) ||
         path_is_within(parent, path_join(arena, base, "assets.extra"));
}

static bool check_replaceable(Arena *arena, const Destination *destination) {
  Context *context = arena->context;
  const char *folder = destination->folder, *base = destination->base;
  if (base && is_among_assets(arena, destination))
    return fail(context, STATUS_USAGE, "%s: will not write among the input's assets", folder);
  if (!path_is_folder(folder))
    return access(path_follow_links(arena, folder), F_OK) != 0 ||
           fail(context, STATUS_USAGE,
                "%s: a name without an extension asks for a SavedModel folder, but this is a file",
                folder);
  if (destination->file)
    return !base || !path_is_within(path_resolve(arena, base), path_resolve(arena, folder)) ||
           fail(context, STATUS_USAGE, "%s: will not replace a folder that holds the input",
                folder);
  Names names = {0};
  if (folder_list(arena, &names, folder) && names.count)
    fail(context, STATUS_USAGE,
         "%s: will not replace a folder that is neither empty nor a SavedModel", folder);
  vec_free(context, &names);
  return !failed(context);
}

bool model_folder_check(Arena *arena, const Destination *destination) {
  if (!is_in_place(destination) && !check_replaceable(arena, destination)) return false;
  return !destination->file || (check_unprotected(arena->context, destination->folder) &&
                                check_unprotected(arena->context, destination->file) &&
                                check_variables_unprotected(arena, destination->folder));
}

static bool is_outdated(const Companions *companions, const char *entry) {
  if (strcmp(entry, FINGERPRINT) == 0)
    return companions->graph_is_changed || companions->has_checkpoint;
  if (strcmp(entry, "variables") == 0 && companions->has_checkpoint) return true;
  for (size_t i = 0; i < companions->outdated.count; i++)
    if (strcmp(entry, companions->outdated.items[i]) == 0) return true;
  return false;
}

static const char **paths_to_remove(Arena *arena, const char *folder, const Names *outdated) {
  const char **paths = ARENA_NEW(arena, const char *, outdated->count + 1);
  folder = path_resolve(arena, folder);
  for (size_t i = 0, count = 0; paths && i < outdated->count; i++) {
    const char *path = path_join(arena, folder, outdated->items[i]);
    // What lies behind a link may serve other models.
    if (path_is_within(path_resolve(arena, path_parent(arena, path)), folder))
      paths[count++] = path;
  }
  return paths;
}

// In this order, the folder is a sound model at every moment, and a shell that is in it stays.
static void replace_graph(Arena *arena, const ModelSave *save) {
  const Destination *destination = save->destination;
  const char *fingerprint = path_join(arena, destination->folder, FINGERPRINT);
  const char **outdated = paths_to_remove(arena, destination->folder, &save->companions->outdated);
  HeldSignals signals;
  signals_hold(&signals);
  Output output;
  if (output_open(arena->context, &output, destination->file))
    save->write_graph(&output, path_name_ends_with(destination->file, ".pbtxt"), save->data);
  if (is_outdated(save->companions, FINGERPRINT) && output_sync(&output) &&
      unlink(fingerprint) != 0 && errno != ENOENT)
    fail_on_file(arena->context, fingerprint, "remove");
  if (output_finish(&output))
    for (; *outdated; outdated++) folder_remove(*outdated);
  signals_release(&signals);
}

typedef struct {
  Arena *arena;
  const ModelSave *save;
} Carrying;

// An earlier output that lies in the input is no part of it, and would double each later one.
static bool is_other_model(const Carrying *carrying, const char *entry) {
  const Destination *destination = carrying->save->destination;
  if (str_starts_with(str_from(entry), STR("assets")) || is_in_place(destination)) return false;
  const char *path = path_join(carrying->arena, destination->base, entry);
  return path_is_folder(path) && model_folder_holds_graph(carrying->arena, path);
}

static bool stays_behind(const void *data, const char *entry) {
  const Carrying *carrying = data;
  return strcmp(entry, BINARY_GRAPH) == 0 || strcmp(entry, TEXT_GRAPH) == 0 ||
         is_outdated(carrying->save->companions, entry) || is_other_model(carrying, entry);
}

static bool belongs_to_old_model(const void *data, const char *entry) {
  (void)data;
  return is_model_part(entry);
}

static void copy_all(Arena *arena, const FolderCopy *copy) {
  Names names = {0};
  if (!failed(arena->context) && folder_list(arena, &names, copy->from))
    folder_copy(arena->context, copy, &names);
  vec_free(arena->context, &names);
}

static const char *make_part(Staging *staging, const char *name) {
  const char *path = path_join(staging->arena, staging->path, name);
  if (mkdir(path, NEW_FOLDER_MODE) != 0 && errno != EEXIST)
    fail_on_file(staging->arena->context, staging->name, "write");
  return path;
}

static void write_new_parts(Staging *staging, const Companions *companions) {
  Arena *arena = staging->arena;
  if (companions->has_checkpoint) {
    make_part(staging, "variables");
    checkpoint_write(arena->context, path_join(arena, staging->path, MODEL_CHECKPOINT),
                     path_join(arena, staging->name, MODEL_CHECKPOINT), companions->tensors.items,
                     companions->tensors.count);
  }
  if (companions->assets.count == 0) return;
  const char *assets = make_part(staging, "assets");
  for (size_t i = 0; i < companions->assets.count && !failed(arena->context); i++)
    copy_as(arena, companions->assets.items[i].source,
            path_join(arena, assets, companions->assets.items[i].name));
  folder_sync(assets);
}

static void fill(Staging *staging, const ModelSave *save) {
  Arena *arena = staging->arena;
  const Destination *destination = save->destination;
  Output output;
  if (output_open(arena->context, &output, path_join(arena, staging->path, BINARY_GRAPH))) {
    output.name = path_join(arena, destination->folder, BINARY_GRAPH);
    save->write_graph(&output, false, save->data);
  }
  if (!output_finish(&output)) return;
  write_new_parts(staging, save->companions);
  if (destination->base)
    copy_all(arena,
             &(FolderCopy){path_resolve(arena, destination->base), staging->path, staging->target,
                           is_in_place(destination), stays_behind, &(Carrying){arena, save}});
  // The model in the target is replaced, but what the user keeps beside it stays.
  if (!is_in_place(destination) && path_exists(staging->target))
    copy_all(arena, &(FolderCopy){staging->target, staging->path, staging->target,
                                  .is_rescue = true, .skips = belongs_to_old_model});
}

bool model_folder_save(Context *context, const ModelSave *save) {
  Arena arena = {.context = context};
  const Companions *companions = save->companions;
  if (is_in_place(save->destination) && !companions->has_checkpoint && !companions->assets.count) {
    replace_graph(&arena, save);
  } else {
    Staging staging;
    if (staging_open(&arena, &staging, save->destination->folder)) fill(&staging, save);
    staging_finish(&staging);
  }
  arena_free(&arena);
  return !failed(context);
}
