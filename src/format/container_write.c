#include "base/diagnostics.h"
#include "format/container_storage.h"
#include "format/identify.h"
#include "format/message.h"
#include "format/model_folder.h"
#include "format/text/text.h"

#include <unistd.h>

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

// The checkpoint is written once the graph is safely on disk, and appears just before it.
static bool write_file(Context *context, const Destination *destination, const Payload *graph,
                       const Companions *companions) {
  Arena arena = {.context = context};
  const char *prefix =
      companions->has_checkpoint ? meta_graph_prefix(&arena, destination->path) : NULL;
  Output output;
  if (output_open(context, &output, destination->path))
    write_graph(&output, destination->format.is_text, graph);
  if (prefix && output_sync(&output))
    checkpoint_write(context, prefix, prefix, companions->tensors.items, companions->tensors.count);
  output_finish(&output);
  arena_free(&arena);
  return !failed(context);
}

bool container_write(Context *context, const Destination *destination, const Rope *message,
                     const Container *input, const Companions *companions) {
  if (failed(context)) return false;
  if (message->size > WIRE_MAX_SIZE) return fail_too_large(context, destination->path);
  Payload graph = {destination->format.kind, message, input->storage};
  if (!destination->folder) return write_file(context, destination, &graph, companions);
  return model_folder_save(context, &(ModelSave){destination, companions, write_graph, &graph});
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
