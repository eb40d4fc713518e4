#include "format/container_storage.h"
#include "format/foreign.h"
#include "format/identify.h"
#include "format/message.h"
#include "format/model_folder.h"
#include "format/text/encoding.h"
#include "format/text/text.h"
#include "io/path.h"

static bool start_container(Context *context, Container *container, const char *name) {
  *container = (Container){.storage = mem_alloc(context, sizeof(ContainerStorage))};
  if (!container->storage) return false;
  *container->storage = (ContainerStorage){.paths = {.context = context},
                                           .encoded = {.context = context},
                                           .merged = {.context = context}};
  container->name = arena_copy(&container->storage->paths, str_from(name));
  container->folder = STR("");
  return !failed(context);
}

static bool load_text(Context *context, Container *container, Str bytes) {
  ContainerStorage *storage = container->storage;
  ContainerKind *kind = &container->format.kind;
  Buffer decoded = {.context = context};
  Str text;
  bool is_parsed = text_decode(&decoded, bytes, &text) && identify_text(context, text, kind) &&
                   text_parse(&storage->encoded, container_schema(*kind), text);
  buffer_free(&decoded);
  file_free(context, &storage->file);
  container->original = buffer_str(&storage->encoded);
  return is_parsed && message_check(&storage->merged, container_schema(*kind), container->original,
                                    &container->message);
}

static bool load_binary(Context *context, Container *container, Str bytes, bool copy) {
  ContainerStorage *storage = container->storage;
  if (copy) buffer_append(&storage->encoded, bytes);
  container->original = copy ? buffer_str(&storage->encoded) : bytes;
  Validation validation;
  return !failed(context) &&
         identify_binary(context, container->original, &container->format.kind, &validation) &&
         message_accept(&storage->merged, &validation, &container->message);
}

static bool load(Context *context, Container *container, Str bytes, const char *name, bool copy) {
  if (bytes.size > WIRE_MAX_SIZE) return fail_too_large(context, name);
  format_for_file_name(&container->format, name);
  container->format.is_text = is_text(bytes);
  const char *foreign = foreign_format(bytes);
  if (foreign)
    fail_foreign(context, foreign);
  else if (container->format.is_text)
    load_text(context, container, bytes);
  else
    load_binary(context, container, bytes, copy);
  return !failed(context) || fail_within(context, "%s", name);
}

bool container_from_bytes(Context *context, Container *container, Str bytes, const char *name,
                          bool copy) {
  if (!start_container(context, container, name)) return false;
  if (bytes.size) return load(context, container, bytes, name, copy);
  // This is how a graph without nodes serializes. Only as a file is it more likely an accident.
  container->original = container->message = STR("");
  return true;
}

static bool load_file(Context *context, Container *container, const char *path, const char *name,
                      bool map) {
  FileBytes *file = &container->storage->file;
  if (!file_read(context, file, path, map)) return false;
  if (file->bytes.size == 0) return fail(context, STATUS_BAD_INPUT, "%s: the file is empty", name);
  if (!str_contains(path_name(name), STR(".data-0")))
    return load(context, container, file->bytes, name, false);
  // A checkpoint's shard is bare numbers, which only its name gives away.
  if (load(context, container, file->bytes, name, false) || context->status != STATUS_BAD_INPUT)
    return !failed(context);
  clear_error(context);
  fail_foreign(context, "a checkpoint's data, which holds variables but no graph");
  return fail_within(context, "%s", name);
}

static bool read_folder(Context *context, Container *container, bool map) {
  ContainerStorage *storage = container->storage;
  container->folder = container->name;
  const char *file = model_folder_find_graph(&storage->paths, container->folder.data);
  storage->graph_file = file;
  if (!file || !load_file(context, container, file, file, map)) return false;
  return container->format.kind == CONTAINER_SAVED_MODEL ||
         fail(context, STATUS_BAD_INPUT,
              "%s: it holds a %s, not a SavedModel; name the file rather than its folder", file,
              container_schema(container->format.kind)->short_name);
}

bool container_read(Context *context, Container *container, const char *path, bool map) {
  bool is_standard_input = strcmp(path, "-") == 0;
  if (!start_container(context, container, is_standard_input ? "standard input" : path))
    return false;
  if (!is_standard_input && path_is_folder(path)) return read_folder(context, container, map);
  if (!load_file(context, container, path, container->name.data, map)) return false;
  if (is_standard_input) return true;

  ContainerStorage *storage = container->storage;
  storage->graph_file = container->name.data;
  if (container->format.kind != CONTAINER_SAVED_MODEL) return true;
  const char *folder = model_folder_around(&storage->paths, path);
  if (folder) container->folder = str_from(folder);
  return !failed(context);
}

void container_free(Context *context, Container *container) {
  ContainerStorage *storage = container->storage;
  if (storage) {
    file_free(context, &storage->file);
    buffer_free(&storage->encoded);
    buffer_free(&storage->merged);
    arena_free(&storage->paths);
    mem_free(context, storage);
  }
  *container = (Container){0};
}
