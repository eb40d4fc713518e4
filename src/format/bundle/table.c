#include "format/bundle/table.h"

#include "format/bundle/crc32c.h"
#include "format/wire.h"

#include <inttypes.h>
#include <snappy-c.h>

enum {
  FOOTER_SIZE = 48,
  TRAILER_SIZE = 5, // How the block is compressed, then its checksum.
  // A key shares a prefix with up to 15 before it, so real ones take less room than this.
  KEY_BYTES_PER_BLOCK_BYTE = 64,
  ROWS_PER_WRITTEN_BLOCK = 1024,
};

enum { UNCOMPRESSED, SNAPPY };

typedef struct {
  uint64_t offset, size;
} BlockPlace;

static bool take_place(Str *rest, BlockPlace *place) {
  return wire_read_varint(rest, &place->offset) && wire_read_varint(rest, &place->size);
}

static uint32_t last_word(Str bytes) {
  uint32_t word;
  memcpy(&word, bytes.data + bytes.size - sizeof word, sizeof word);
  return word;
}

// Validating first keeps a false length from asking for memory.
static bool uncompress(Arena *arena, Str *block) {
  size_t size;
  if (snappy_validate_compressed_buffer(block->data, block->size) != SNAPPY_OK ||
      snappy_uncompressed_length(block->data, block->size, &size) != SNAPPY_OK)
    return false;
  char *plain = arena_alloc(arena, size);
  if (!plain || snappy_uncompress(block->data, block->size, plain, &size) != SNAPPY_OK)
    return false;
  *block = (Str){plain, size};
  return true;
}

// These give the fault in a block, or NULL.

static const char *unpack_block(Arena *arena, Str file, BlockPlace place, Str *block) {
  if (place.offset > file.size || place.size > file.size ||
      place.offset + place.size + TRAILER_SIZE > file.size)
    return "runs past the end of the file";
  Str whole = {file.data + place.offset, place.size + TRAILER_SIZE};
  if (crc32c_mask(crc32c_extend(0, str_take(whole, place.size + 1))) != last_word(whole))
    return "fails its checksum";
  *block = str_take(whole, place.size);
  char compression = whole.data[place.size];
  if (compression == UNCOMPRESSED) return NULL;
  return compression == SNAPPY && uncompress(arena, block) ? NULL : "does not unpack";
}

static const char *read_rows(Arena *arena, Table *table, Str block) {
  // The block ends with a counted list of offsets, which only a search needs.
  if (block.size < 4 || last_word(block) >= block.size / 4) return "is malformed";
  Str rest = str_take(block, block.size - 4 * ((size_t)last_word(block) + 1)), key = {0};
  size_t room_for_keys = block.size * KEY_BYTES_PER_BLOCK_BYTE;
  while (rest.size && keep_going(arena->context)) {
    uint64_t shared, own, value_size;
    if (!wire_read_varint(&rest, &shared) || !wire_read_varint(&rest, &own) ||
        !wire_read_varint(&rest, &value_size) || shared > key.size || own > rest.size ||
        value_size > rest.size - own || shared + own > room_for_keys)
      return "is malformed";
    room_for_keys -= shared + own;
    char *joined = arena_alloc(arena, shared + own);
    if (!joined) break;
    if (shared) memcpy(joined, key.data, shared);
    memcpy(joined + shared, rest.data, own);
    key = (Str){joined, shared + own};
    if (table->count && str_compare(vec_last(table).key, key) >= 0) return "is out of order";
    (void)vec_push(arena->context, table, (TableRow){key, {rest.data + own, value_size}});
    rest = str_drop(rest, own + value_size);
  }
  return NULL;
}

static bool read_block(Arena *arena, Table *table, Str file, BlockPlace place) {
  Str block;
  const char *fault = unpack_block(arena, file, place, &block);
  if (!fault) fault = read_rows(arena, table, block);
  if (fault)
    fail(arena->context, STATUS_BAD_INPUT, "damaged: the block at byte %" PRIu64 " %s",
         place.offset, fault);
  return !failed(arena->context);
}

bool table_read(Arena *arena, Table *table, Str file) {
  Context *context = arena->context;
  if (file.size < FOOTER_SIZE || !str_ends_with(file, STR(TABLE_MAGIC)))
    return fail(context, STATUS_BAD_INPUT,
                "cut short, or not a checkpoint's index: it does not end as one does");
  Str footer = str_drop(file, file.size - FOOTER_SIZE);
  BlockPlace metadata, place;
  if (!take_place(&footer, &metadata) || !take_place(&footer, &place))
    return fail(context, STATUS_BAD_INPUT, "damaged: its footer is malformed");

  Table blocks = {0};
  read_block(arena, &blocks, file, place);
  uint64_t end = 0;
  for (size_t i = 0; i < blocks.count && !failed(context); i++) {
    if (take_place(&blocks.items[i].value, &place) && place.offset >= end)
      read_block(arena, table, file, place);
    else
      fail(context, STATUS_BAD_INPUT, "damaged: its list of blocks is malformed");
    end = place.offset + place.size + TRAILER_SIZE;
  }
  vec_free(context, &blocks);
  return !failed(context);
}

size_t table_find(const Table *table, Str key) {
  for (size_t low = 0, high = table->count; low < high;) {
    size_t middle = low + (high - low) / 2;
    int order = str_compare(key, table->items[middle].key);
    if (order == 0) return middle;
    if (order < 0)
      high = middle;
    else
      low = middle + 1;
  }
  return table->count;
}

static size_t row_size(TableRow row) {
  return 1 + wire_varint_size(row.key.size) + wire_varint_size(row.value.size) + row.key.size +
         row.value.size;
}

// No key shares a prefix with the one before, so a search may start at any row.
static BlockPlace write_block(Buffer *file, const TableRow *rows, size_t count) {
  size_t start = file->size;
  for (size_t i = 0; i < count; i++) {
    wire_put_varint(file, 0);
    wire_put_varint(file, rows[i].key.size);
    wire_put_varint(file, rows[i].value.size);
    buffer_append(file, rows[i].key);
    buffer_append(file, rows[i].value);
  }
  uint32_t offset = 0, offset_count = count ? (uint32_t)count : 1;
  for (size_t i = 0; i < offset_count; i++) {
    buffer_append(file, RAW_BYTES(offset));
    if (i < count) offset += (uint32_t)row_size(rows[i]);
  }
  buffer_append(file, RAW_BYTES(offset_count));

  BlockPlace place = {start, file->size - start};
  buffer_push(file, UNCOMPRESSED);
  uint32_t checksum = crc32c_mask(crc32c_extend(0, str_drop(buffer_str(file), start)));
  buffer_append(file, RAW_BYTES(checksum));
  return place;
}

static size_t encode_place(char *out, BlockPlace place) {
  size_t size = wire_encode_varint(out, place.offset);
  return size + wire_encode_varint(out + size, place.size);
}

void table_write(Buffer *file, const Table *table) {
  Arena arena = {.context = file->context};
  Table blocks = {0};
  for (size_t first = 0, count; first < table->count; first += count) {
    count = table->count - first;
    if (count > ROWS_PER_WRITTEN_BLOCK) count = ROWS_PER_WRITTEN_BLOCK;
    char place[2 * WIRE_MAX_VARINT_SIZE];
    size_t size = encode_place(place, write_block(file, table->items + first, count));
    TableRow row = {table->items[first + count - 1].key, arena_copy(&arena, (Str){place, size})};
    (void)vec_push(file->context, &blocks, row);
  }
  char footer[FOOTER_SIZE - sizeof TABLE_MAGIC + 1] = {0};
  size_t size = encode_place(footer, write_block(file, NULL, 0));
  encode_place(footer + size, write_block(file, blocks.items, blocks.count));
  buffer_append(file, RAW_BYTES(footer));
  buffer_append(file, STR(TABLE_MAGIC));
  vec_free(file->context, &blocks);
  arena_free(&arena);
}
