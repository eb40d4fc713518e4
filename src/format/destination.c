// What an output's name asks for, and whether that can be written.
#include "format/container_storage.h"
#include "format/model_folder.h"
#include "io/path.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static const struct {
  const char *ending;
  ContainerFormat format;
} endings[] = {
    {".meta.pbtxt", {CONTAINER_META_GRAPH, true}},
    {".meta", {CONTAINER_META_GRAPH, false}},
    {".pbtxt", {CONTAINER_GRAPH_DEF, true}},
    {".pb", {CONTAINER_GRAPH_DEF, false}},
};

bool format_for_file_name(ContainerFormat *format, const char *path) {
  for (size_t i = 0; i < COUNT_OF(endings); i++) {
    if (!path_name_ends_with(path, endings[i].ending)) continue;
    *format = endings[i].format;
    if (is_model_file_name(path)) format->kind = CONTAINER_SAVED_MODEL;
    return true;
  }
  return false;
}

// Standard output, a pipe or a device.
static bool is_stream(const char *path) {
  return is_standard_output(path) || path_is_special(path);
}

// The dot in "model_v1.2" or ".cache" starts no extension.
static bool has_extension(const char *path) {
  Str name = path_name(path);
  size_t dot = str_find_last(name, '.');
  return dot > 0 && dot + 1 < name.size && (name.data[dot + 1] < '0' || name.data[dot + 1] > '9');
}

static bool names_folder(const char *path) {
  return str_ends_with(str_from(path), STR("/")) || path_is_folder(path);
}

static bool is_input_file(const char *path, const Container *input) {
  const char *file = input && input->storage ? input->storage->graph_file : NULL;
  return file && path_is_same(file, path);
}

bool container_format_for_path(Context *context, ContainerFormat *format, const char *path,
                               const Container *input) {
  if (!*path) return fail(context, STATUS_USAGE, "the output's name is empty");
  bool is_folder = !is_standard_output(path) && names_folder(path);
  bool is_named = !is_folder && format_for_file_name(format, path);
  if (is_input_file(path, input)) {
    // Whatever it is called, a file that is rewritten must not lose its signatures or its saver.
    *format = input->format;
  } else if (!is_named && is_stream(path)) {
    *format = input ? input->format : (ContainerFormat){0};
  } else if (is_folder || (!is_named && !has_extension(path))) {
    *format = (ContainerFormat){CONTAINER_SAVED_MODEL, false};
  } else if (!is_named) {
    return fail(context, STATUS_USAGE,
                "%s: the name does not say what to write: end it with .pb, .pbtxt, .meta or "
                ".meta.pbtxt, or with a slash for a SavedModel folder",
                path);
  }
  return true;
}

const char *meta_graph_prefix(Arena *arena, const char *path) {
  for (size_t i = 0; endings[i].format.kind == CONTAINER_META_GRAPH; i++)
    if (path_name_ends_with(path, endings[i].ending))
      return arena_copy(arena, (Str){path, strlen(path) - strlen(endings[i].ending)}).data;
  return NULL;
}

static bool is_input_folder(const char *path, const Container *input) {
  return input->folder.size && path_is_same(input->folder.data, path);
}

// A SavedModel's message that has no folder of its own takes over that of the model it replaces.
static void aim_at_folder(Arena *arena, Destination *destination, const Container *input) {
  const char *folder = destination->folder = destination->path;
  if (model_folder_holds_graph(arena, folder))
    destination->file = model_folder_find_graph(arena, folder);
  if (input->folder.size)
    destination->base = input->folder.data;
  else if (destination->file && input->format.kind == CONTAINER_SAVED_MODEL)
    destination->base = folder;
}

static void aim_at_model_file(Arena *arena, Destination *destination, const Container *input) {
  const char *folder = path_parent(arena, destination->path);
  if ((is_input_folder(folder, input) || model_folder_around(arena, destination->path)) &&
      model_folder_would_load(arena, destination->path))
    destination->folder = destination->base = folder;
}

static bool check_writable(Arena *arena, const char *path) {
  const char *place = path_join(arena, path_parent(arena, path), ".");
  return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 ||
         (errno == ENOENT && faccessat(AT_FDCWD, place, W_OK, AT_EACCESS) == 0) ||
         fail_on_file(arena->context, path, "write");
}

bool container_destination(Arena *arena, Destination *destination, const char *path,
                           const Container *input) {
  *destination = (Destination){.path = path};
  if (!container_format_for_path(arena->context, &destination->format, path, input)) return false;
  if (is_stream(path)) return true;
  if (!check_writable(arena, path)) return false;

  bool is_model = destination->format.kind == CONTAINER_SAVED_MODEL;
  if (is_model &&
      (names_folder(path) || (!is_model_file_name(path) && !is_input_file(path, input)))) {
    aim_at_folder(arena, destination, input);
  } else {
    destination->file = path;
    if (is_model) aim_at_model_file(arena, destination, input);
  }
  return !failed(arena->context) &&
         (!destination->folder || model_folder_check(arena, destination));
}
