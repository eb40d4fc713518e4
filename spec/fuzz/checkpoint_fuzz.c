// The input is a block of an index and two shards, with SEPARATOR between them. The block gets its
// checksum here, since a fuzzer would seldom get past one. The bytes are also tried as a whole
// index.
#include "format/bundle/crc32c.h"
#include "format/bundle/table.h"
#include "format/checkpoint.h"
#include "format/wire.h"
#include "fuzz.h"
#include "io/folder.h"

#define SEPARATOR "\n--\n"

static char folder[] = "/tmp/graft-fuzz-XXXXXX";

static void remove_folder(void) {
  folder_remove(folder);
}

static Str take_part(Str *rest) {
  const char *end =
      rest->size ? memmem(rest->data, rest->size, SEPARATOR, strlen(SEPARATOR)) : NULL;
  Str part = end ? str_take(*rest, (size_t)(end - rest->data)) : *rest;
  *rest = str_drop(*rest, part.size + (end ? strlen(SEPARATOR) : 0));
  return part;
}

static void end_block(Buffer *file, size_t start) {
  buffer_push(file, 0);
  uint32_t crc = crc32c_mask(crc32c_extend(0, str_drop(buffer_str(file), start)));
  buffer_append(file, (Str){(const char *)&crc, sizeof crc});
}

static void build_index(Buffer *file, Str block) {
  buffer_append(file, block);
  end_block(file, 0);

  // One row with an empty key, which gives the block's place, and no restart points.
  size_t list = file->size;
  buffer_append(file, (Str){(char[]){0, 0, (char)(1 + wire_varint_size(block.size)), 0}, 4});
  wire_put_varint(file, block.size);
  buffer_append(file, STR("\0\0\0\0"));
  size_t list_size = file->size - list;
  end_block(file, list);

  size_t magic_at = file->size + 40;
  buffer_append(file, STR("\0\0"));
  wire_put_varint(file, list);
  wire_put_varint(file, list_size);
  while (file->size < magic_at) buffer_push(file, 0);
  buffer_append(file, STR(TABLE_MAGIC));
}

static void put_file(Arena *arena, const char *ending, Str bytes) {
  FILE *file = fopen(arena_format(arena, "%s/model.%s", folder, ending).data, "wb");
  REQUIRE(arena->context, file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size);
  fclose(file);
}

static void accept_refusal(Context *context) {
  REQUIRE(context, context->status == STATUS_BAD_INPUT || context->status == STATUS_DECLINED);
  clear_error(context);
}

static void read_all(Context *context, Checkpoint *checkpoint) {
  for (size_t i = 0; i < checkpoint_count(checkpoint); i++) {
    Str key = checkpoint_key(checkpoint, i);
    CheckpointTensor tensor;
    if (checkpoint_read(checkpoint, key, &tensor))
      REQUIRE(context, tensor.content.size >= (size_t)tensor.element_count);
    else
      accept_refusal(context);
    if (!checkpoint_read_slice(checkpoint, key, (int64_t[]){1, 0}, (int64_t[]){1, -1}, 2, &tensor))
      accept_refusal(context);
  }
}

static void try_raw(Arena *arena, Str input) {
  Table table = {0};
  if (!table_read(arena, &table, input)) accept_refusal(arena->context);
  vec_free(arena->context, &table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static bool has_folder;
  Context context;
  context_init(&context, NULL, NULL);
  if (!has_folder) REQUIRE(&context, mkdtemp(folder) && atexit(remove_folder) == 0);
  has_folder = true;

  Arena arena = {.context = &context};
  Buffer index = {.context = &context};
  Str rest = {(const char *)data, size};
  try_raw(&arena, rest);
  build_index(&index, take_part(&rest));
  put_file(&arena, "index", buffer_str(&index));
  put_file(&arena, "data-00000-of-00002", take_part(&rest));
  put_file(&arena, "data-00001-of-00002", take_part(&rest));

  const char *prefix = arena_format(&arena, "%s/model", folder).data;
  Checkpoint *checkpoint = checkpoint_open(&context, prefix, size % 2);
  if (checkpoint)
    read_all(&context, checkpoint);
  else
    accept_refusal(&context);
  checkpoint_close(checkpoint);
  buffer_free(&index);
  arena_free(&arena);
  return finish_run(&context);
}
