// Finds a checkpoint by any of the paths that people give for one.
#include "format/checkpoint.h"
#include "format/fields.h"
#include "format/message.h"
#include "io/folder.h"
#include "io/path.h"
#include "proto/checkpoint.pb-c.h"

#define LIST_NAME "checkpoint"

static bool is_prefix(Arena *arena, const char *path) {
  const char *index = path ? arena_format(arena, "%s.index", path).data : NULL;
  return index && path_exists(index);
}

// NULL when the name is not that of a checkpoint's file.
static const char *without_ending(Arena *arena, const char *path) {
  Str whole = str_from(path), ending = str_drop(whole, str_find_last(whole, '.'));
  bool is_known =
      str_is(ending, ".index") || str_is(ending, ".meta") || str_starts_with(ending, STR(".data-"));
  return is_known ? arena_copy(arena, str_take(whole, whole.size - ending.size)).data : NULL;
}

// The list may hold absolute paths from before the folder was copied or moved.
static const char *newest_listed(Arena *arena, const char *list) {
  Buffer state = {.context = arena->context};
  message_read(&state, &tensorflow__checkpoint_state__descriptor, list);
  Str listed = wire_get_bytes(buffer_str(&state), CHECKPOINT_STATE_MODEL_CHECKPOINT_PATH);
  const char *newest = failed(arena->context) ? NULL : arena_copy(arena, listed).data;
  buffer_free(&state);
  if (newest && !*newest)
    fail(arena->context, STATUS_BAD_INPUT, "%s: it names no checkpoint", list);
  if (!newest || !*newest) return NULL;
  const char *folder = path_parent(arena, list);
  const char *beside = path_join(arena, folder, path_name(newest).data);
  if (*newest != '/') return path_join(arena, folder, newest);
  return is_prefix(arena, beside) ? beside : newest;
}

static const char *only_one_in(Arena *arena, const char *folder) {
  Names names = {0};
  const char *found = NULL;
  size_t count = 0;
  folder_list(arena, &names, folder);
  for (size_t i = 0; i < names.count; i++)
    if (str_ends_with(str_from(names.items[i]), STR(".index")) && ++count)
      found = without_ending(arena, path_join(arena, folder, names.items[i]));
  vec_free(arena->context, &names);
  if (count > 1 && found)
    fail(arena->context, STATUS_USAGE, "%s holds %zu checkpoints; name one of them, such as %s",
         folder, count, found);
  return found;
}

static const char *find_prefix(Arena *arena, const char *path) {
  if (is_prefix(arena, path)) return path;
  if (!path_is_folder(path))
    return str_is(path_name(path), LIST_NAME) ? newest_listed(arena, path)
                                              : without_ending(arena, path);
  const char *list = path_join(arena, path, LIST_NAME);
  if (path_exists(list)) return newest_listed(arena, list);
  const char *of_model = path_join(arena, path, MODEL_CHECKPOINT);
  return is_prefix(arena, of_model) ? of_model : only_one_in(arena, path);
}

const char *checkpoint_locate(Arena *arena, const char *path) {
  const char *prefix = find_prefix(arena, path);
  if (!prefix) prefix = path;
  if (!is_prefix(arena, prefix))
    fail(arena->context, STATUS_BAD_INPUT, "%s: not a checkpoint: there is no %s.index%s", path,
         path_is_folder(prefix) ? "NAME" : prefix,
         path_is_folder(prefix) ? " in the folder"
         : path_exists(prefix)
             ? ", and graft does not read the one-file format from before TensorFlow 0.12"
             : "");
  return failed(arena->context) ? NULL : prefix;
}
