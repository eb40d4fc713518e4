#include "base/diagnostics.h"
#include "format/container_storage.h"
#include "format/identify.h"
#include "format/message.h"
#include "format/model_folder.h"
#include "format/text/text.h"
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

static bool is_written_as_folder(const char *path, ContainerFormat format, const Container *input) {
  return format.kind == CONTAINER_SAVED_MODEL && !is_stream(path) &&
         (names_folder(path) || (!is_model_file_name(path) && !is_input_file(path, input)));
}

bool container_check_path(Context *context, const char *path, ContainerFormat format,
                          const Container *input) {
  if (is_stream(path)) return true;
  Arena arena = {.context = context};
  const char *place = path_join(&arena, path_parent(&arena, path), ".");
  if (faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0 &&
      (errno != ENOENT || faccessat(AT_FDCWD, place, W_OK, AT_EACCESS) != 0))
    fail_on_file(context, path, "write");
  ModelSave save = {.path = path, .source_folder = input->folder.size ? input->folder.data : NULL};
  if (!failed(context) && is_written_as_folder(path, format, input))
    model_folder_check(&arena, &save);
  arena_free(&arena);
  return !failed(context);
}

// The rope as one run of bytes, copied into `storage` unless it is one already.
static Str join(Buffer *storage, const Rope *rope) {
  if (rope->pieces.count == 1) return rope->pieces.items[0];
  if (!buffer_reserve(storage, rope->size + 1)) return (Str){0};
  rope_flatten(rope, storage->data);
  storage->size = rope->size;
  return buffer_str(storage);
}

static bool print_rope(Buffer *out, Output *output, ContainerKind kind, const Rope *rope) {
  const MessageSchema *schema = container_schema(kind);
  Buffer joined = {.context = out->context}, merged = {.context = out->context};
  Str message = join(&joined, rope);
  if (message_check(&merged, schema, message, &message)) text_print(out, output, schema, message);
  buffer_free(&joined);
  buffer_free(&merged);
  return diagnostics_allow(out->context);
}

typedef struct {
  ContainerKind kind;
  const Rope *rope;
  const ContainerStorage *input; // May be NULL.
} Payload;

static void write_pieces(Output *output, const Rope *rope, const ContainerStorage *input) {
  int source = input ? file_reopen(&input->file, input->graph_file) : -1;
  if (source >= 0) {
    output->source = input->file.bytes;
    output->source_descriptor = source;
  }
  for (size_t i = 0; i < rope->pieces.count; i++)
    if (!output_write(output, rope->pieces.items[i])) break;
  output->source.size = 0;
  if (source >= 0) close(source);
}

static void write_graph(Output *output, bool as_text, const void *data) {
  const Payload *graph = data;
  output->limit = WIRE_MAX_SIZE;
  if (as_text) {
    Buffer text = {.context = output->context};
    print_rope(&text, output, graph->kind, graph->rope);
    buffer_free(&text);
  } else {
    write_pieces(output, graph->rope, graph->input);
  }
}

bool container_write(Context *context, const char *path, ContainerFormat format,
                     const Rope *message, const Container *input, bool changed) {
  if (failed(context)) return false;
  if (message->size > WIRE_MAX_SIZE) return fail_too_large(context, path);
  Payload graph = {format.kind, message, input ? input->storage : NULL};
  ModelSave save = {.path = path, .changed = changed, .write_graph = write_graph, .data = &graph};
  if (input && input->folder.size) {
    save.source_folder = input->folder.data;
    save.source_file = input->storage->graph_file;
    save.omits_checkpoint = input->checkpoint_is_unused;
  }
  if (is_written_as_folder(path, format, input)) return model_folder_save(context, &save);
  if (format.kind == CONTAINER_SAVED_MODEL && !is_stream(path) && is_model_file_name(path))
    return model_file_save(context, &save, format.is_text);
  Output output;
  if (output_open(context, &output, path)) write_graph(&output, format.is_text, &graph);
  return output_finish(&output);
}

bool container_to_bytes(Context *context, Str *bytes, ContainerFormat format, const Rope *message) {
  if (message->size > WIRE_MAX_SIZE) return fail_too_large(context, "the output");
  Buffer out = {.context = context};
  if (buffer_reserve(&out, message->size + 1) && format.is_text) {
    print_rope(&out, NULL, format.kind, message);
  } else if (out.data) {
    rope_flatten(message, out.data);
    out.size = message->size;
  }
  if (out.size > WIRE_MAX_SIZE) fail_too_large(context, "the output");
  if (failed(context)) buffer_free(&out);
  *bytes = buffer_str(&out);
  return !failed(context);
}
