#include "base/quote.h"
#include "format/bundle/crc32c.h"
#include "format/checkpoint_storage.h"
#include "io/folder.h"
#include "io/path.h"
#include "proto/tensor.pb-c.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

#define ONLY_SHARD ".data-00000-of-00001"

typedef struct {
  Arena arena;
  Output shard, index;
  Table rows;
  Buffer scratch;
} Writer;

static Str take_scratch(Writer *writer) {
  Str copy = arena_copy(&writer->arena, buffer_str(&writer->scratch));
  writer->scratch.size = 0;
  return copy;
}

static void add_row(Writer *writer, Str key, Str value) {
  (void)vec_push(writer->arena.context, &writer->rows, (TableRow){key, value});
}

static void add_header(Writer *writer) {
  wire_put_value(&writer->scratch, BUNDLE_HEADER_NUM_SHARDS, 1);
  size_t versions = wire_begin(&writer->scratch, BUNDLE_HEADER_VERSION);
  wire_put_value(&writer->scratch, VERSIONS_PRODUCER, BUNDLE_VERSION);
  wire_end(&writer->scratch, versions);
  add_row(writer, STR(""), take_scratch(writer));
}

static uint64_t shard_size(const Writer *writer) {
  return writer->shard.size + writer->shard.pending.size;
}

// For the bytes that the shard has gained since it had the size `offset`.
static void add_entry(Writer *writer, Str key, int32_t dtype, Str shape, uint64_t offset,
                      uint64_t checksum) {
  wire_put_value(&writer->scratch, BUNDLE_ENTRY_DTYPE, (uint32_t)dtype);
  wire_put_bytes(&writer->scratch, BUNDLE_ENTRY_SHAPE, shape);
  wire_put_value(&writer->scratch, BUNDLE_ENTRY_OFFSET, offset);
  wire_put_value(&writer->scratch, BUNDLE_ENTRY_SIZE, shard_size(writer) - offset);
  wire_put_value(&writer->scratch, BUNDLE_ENTRY_CRC32C, checksum);
  add_row(writer, key, take_scratch(writer));
}

static void write_tensor(Writer *writer, Str key, const CheckpointTensor *tensor) {
  uint64_t offset = shard_size(writer), total;
  uint32_t crc = 0;
  Str rest = tensor->content;
  if (tensor->dtype == TENSORFLOW__DATA_TYPE__DT_STRING) {
    bundle_sum_lengths(&rest, tensor->element_count, &total, &crc);
    uint32_t of_lengths = crc32c_mask(crc);
    output_write(&writer->shard, str_take(tensor->content, tensor->content.size - rest.size));
    output_write(&writer->shard, RAW_BYTES(of_lengths));
    crc = crc32c_extend(crc, RAW_BYTES(of_lengths));
  }
  output_write(&writer->shard, rest);
  add_entry(writer, key, tensor->dtype, tensor->shape, offset,
            crc32c_mask(crc32c_extend(crc, rest)));
}

static void copy_entry(Writer *writer, Str key, Checkpoint *source, const BundleEntry *entry) {
  uint64_t offset = shard_size(writer);
  if (bundle_copy(&source->bundle, entry, &writer->shard))
    add_entry(writer, key, entry->dtype, entry->shape, offset,
              wire_get_value(entry->message, BUNDLE_ENTRY_CRC32C));
}

// A partitioned variable keeps its slices. Its own entry only lists them.
static void copy_tensor(Writer *writer, const CheckpointItem *item) {
  BundleEntry whole, part;
  if (!checkpoint_entry(item->source, item->source_key, &whole)) return;
  if (wire_get_bytes(whole.message, BUNDLE_ENTRY_SLICES).data)
    add_row(writer, item->key, whole.message);
  else
    copy_entry(writer, item->key, item->source, &whole);
  for (Str rest = whole.message, slice; wire_next_bytes(&rest, BUNDLE_ENTRY_SLICES, &slice);) {
    Box box;
    if (!checkpoint_slice_entry(item->source, item->source_key, slice, &part)) break;
    box_from_slice(&box, slice);
    box_put_slice_key(&writer->scratch, item->key, &box);
    copy_entry(writer, take_scratch(writer), item->source, &part);
  }
  if (writer->arena.context->status == STATUS_BAD_INPUT)
    fail_within(writer->arena.context, "tensor %s", QUOTED(item->source_key));
}

static void write_index(Writer *writer) {
  if (failed(writer->arena.context)) return;
  qsort(writer->rows.items, writer->rows.count, sizeof(TableRow), str_compare_items);
  table_write(&writer->scratch, &writer->rows);
  output_write(&writer->index, buffer_str(&writer->scratch));
}

static void open_file(Writer *writer, Output *output, const char *prefix, const char *name,
                      const char *ending) {
  Arena *arena = &writer->arena;
  const char *shown = arena_format(arena, "%s%s", name, ending).data;
  if (output_open(arena->context, output, arena_format(arena, "%s%s", prefix, ending).data))
    output->name = shown;
}

static void remove_other_shards(Arena *arena, const char *prefix) {
  const char *folder = path_parent(arena, prefix);
  Str stem = path_name(prefix);
  Names names = {0};
  folder_list(arena, &names, folder);
  for (size_t i = 0; i < names.count; i++) {
    if (!str_starts_with(str_from(names.items[i]), stem)) continue;
    const char *ending = names.items[i] + stem.size;
    if (fnmatch(".data-*-of-[0-9][0-9][0-9][0-9][0-9]", ending, 0) == 0 &&
        strcmp(ending, ONLY_SHARD) != 0)
      unlink(path_join(arena, folder, names.items[i]));
  }
  vec_free(arena->context, &names);
}

bool checkpoint_write(Context *context, const char *prefix, const char *name,
                      const CheckpointItem *items, size_t count) {
  Writer writer = {.arena = {.context = context}, .scratch = {.context = context}};
  open_file(&writer, &writer.index, prefix, name, ".index");
  open_file(&writer, &writer.shard, prefix, name, ONLY_SHARD);
  add_header(&writer);
  for (size_t i = 0; i < count && keep_going(context); i++)
    if (items[i].source)
      copy_tensor(&writer, &items[i]);
    else
      write_tensor(&writer, items[i].key, &items[i].tensor);
  write_index(&writer);
  if (output_finish_both(&writer.shard, &writer.index)) remove_other_shards(&writer.arena, prefix);
  vec_free(context, &writer.rows);
  buffer_free(&writer.scratch);
  arena_free(&writer.arena);
  return !failed(context);
}
