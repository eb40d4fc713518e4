#include "format/bundle/bundle.h"

#include "format/bundle/crc32c.h"
#include "format/foreign.h"
#include "format/message.h"
#include "io/path.h"
#include "proto/checkpoint.pb-c.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KNOWN_VERSION = 1, MAX_SHARDS = 1 << 20, SIGNATURE_SIZE = 64 };

bool bundle_fail(Bundle *bundle, const char *fault) {
  return fail(bundle->arena.context, STATUS_BAD_INPUT, "%s: damaged: %s", bundle->index_path,
              fault);
}

static bool check_row(Bundle *bundle, const MessageSchema *schema, size_t row) {
  Validation validation;
  return validate_message(bundle->arena.context, &validation, schema,
                          bundle->table.items[row].value) &&
         (!validation.damage || bundle_fail(bundle, "an entry is malformed"));
}

static bool read_header(Bundle *bundle) {
  Context *context = bundle->arena.context;
  if (table_find(&bundle->table, STR("")) == bundle->table.count)
    return bundle_fail(bundle, "it has no header");
  if (!check_row(bundle, &tensorflow__bundle_header_proto__descriptor, 0)) return false;
  Str header = bundle->table.items[0].value;
  if (wire_get_value(header, BUNDLE_HEADER_ENDIANNESS))
    return fail(context, STATUS_BAD_INPUT, "%s: graft does not read big-endian checkpoints",
                bundle->index_path);
  if (wire_get_value(wire_get_bytes(header, BUNDLE_HEADER_VERSION), VERSIONS_MIN_CONSUMER) >
      KNOWN_VERSION)
    return fail(context, STATUS_BAD_INPUT, "%s: its format is newer than graft",
                bundle->index_path);
  uint64_t count = wire_get_value(header, BUNDLE_HEADER_NUM_SHARDS);
  if (count > MAX_SHARDS) return bundle_fail(bundle, "its number of shards is absurd");
  bundle->contents = ARENA_NEW(&bundle->arena, Str, bundle->table.count);
  bundle->shards = ARENA_NEW(&bundle->arena, FileBytes, count);
  if (bundle->shards) bundle->shard_count = count;
  return !failed(context);
}

// Says what a file is instead, when its first bytes show that.
static bool check_not_foreign(Context *context, const char *path, Str start) {
  const char *description = foreign_format(start);
  return !description ||
         fail(context, STATUS_BAD_INPUT, "%s: not part of a checkpoint: it appears to be %s", path,
              description);
}

bool bundle_open(Context *context, Bundle *bundle, const char *prefix, bool map) {
  *bundle = (Bundle){.arena = {.context = context}, .map = map};
  bundle->prefix = arena_copy(&bundle->arena, str_from(prefix)).data;
  const char *path = bundle->index_path = arena_format(&bundle->arena, "%s.index", prefix).data;
  if (failed(context)) return false;
  if (access(path, F_OK) != 0 && errno == ENOENT)
    return fail(context, STATUS_BAD_INPUT, "%s: the checkpoint's index is missing%s", path,
                path_exists(prefix) && !path_is_folder(prefix)
                    ? "; graft does not read the one-file format from before TensorFlow 0.12"
                    : "");
  if (!file_read(context, &bundle->index, path, map) ||
      !check_not_foreign(context, path, bundle->index.bytes))
    return false;
  if (!table_read(&bundle->arena, &bundle->table, bundle->index.bytes))
    return fail_within(context, "%s", path);
  return read_header(bundle);
}

void bundle_close(Bundle *bundle) {
  Context *context = bundle->arena.context;
  for (size_t i = 0; i < bundle->shard_count; i++) file_free(context, &bundle->shards[i]);
  file_free(context, &bundle->index);
  vec_free(context, &bundle->table);
  arena_free(&bundle->arena);
}

bool bundle_entry(Bundle *bundle, size_t row, BundleEntry *entry) {
  if (!check_row(bundle, &tensorflow__bundle_entry_proto__descriptor, row)) return false;
  entry->row = row;
  entry->message = bundle->table.items[row].value;
  entry->dtype = (int32_t)wire_get_value(entry->message, BUNDLE_ENTRY_DTYPE);
  entry->shape = wire_get_bytes(entry->message, BUNDLE_ENTRY_SHAPE);
  return box_from_shape(&entry->box, entry->shape) || bundle_fail(bundle, "a shape is not valid");
}

// A run of bytes in a shard.
typedef struct {
  const char *path;
  FileBytes *shard;
  uint64_t offset, size;
} Run;

static bool lies_within(const Run *run, uint64_t size) {
  return run->offset <= size && run->size <= size - run->offset;
}

static bool read_from_open_shard(Bundle *bundle, const Run *run, int descriptor, Str *bytes) {
  Context *context = bundle->arena.context;
  struct stat status;
  if (fstat(descriptor, &status) != 0) return fail_on_file(context, run->path, "read");
  if (!lies_within(run, (uint64_t)status.st_size))
    return fail(context, STATUS_BAD_INPUT,
                "%s: the shard is cut short: it has %" PRIu64
                " bytes, and the tensor takes %" PRIu64 " from byte %" PRIu64,
                run->path, (uint64_t)status.st_size, run->size, run->offset);
  if (bundle->map && !run->shard->is_mapped && file_map(run->shard, descriptor, &status)) {
    *bytes = (Str){run->shard->bytes.data + run->offset, run->size};
    return true;
  }
  char *copy = arena_alloc(&bundle->arena, run->size);
  *bytes = (Str){copy, run->size};
  return copy && file_read_part(context, descriptor, run->path, copy, run->size, run->offset);
}

static bool read_run(Bundle *bundle, const Run *run, Str *bytes) {
  Context *context = bundle->arena.context;
  if (run->shard->is_mapped && lies_within(run, run->shard->bytes.size)) {
    *bytes = (Str){run->shard->bytes.data + run->offset, run->size};
    return true;
  }
  int descriptor = open(run->path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0 && errno == ENOENT)
    return fail(context, STATUS_BAD_INPUT, "%s: this shard of the checkpoint is missing",
                run->path);
  if (descriptor < 0) return fail_on_file(context, run->path, "open");
  bool is_read = read_from_open_shard(bundle, run, descriptor, bytes);
  close(descriptor);
  return is_read;
}

// A shard that is a Git LFS pointer looks cut short or damaged, but deserves better advice.
static bool fail_on_shard(Context *context, const char *path) {
  char start[SIGNATURE_SIZE];
  int descriptor = context->status == STATUS_BAD_INPUT ? open(path, O_RDONLY | O_CLOEXEC) : -1;
  if (descriptor < 0) return false;
  ssize_t size = read(descriptor, start, sizeof start);
  close(descriptor);
  if (size <= 0 || !foreign_format((Str){start, (size_t)size})) return false;
  clear_error(context);
  return check_not_foreign(context, path, (Str){start, (size_t)size});
}

// Strings are stored as their lengths, a checksum of those, and their bytes. The entry's checksum
// covers each length as a 32-bit number. False when the lengths do not add up.
static bool read_strings(Arena *arena, Str stored, int64_t count, Str *content, uint32_t *crc) {
  Str rest = stored;
  uint64_t total = 0, length;
  uint32_t lengths_crc = 0;
  for (int64_t i = 0; i < count; i++) {
    if (!wire_read_varint(&rest, &length) || length > stored.size - total) return false;
    total += length;
    lengths_crc = crc32c_extend(lengths_crc, (Str){(char *)&length, length > UINT32_MAX ? 8 : 4});
  }
  if (rest.size != total + sizeof *crc) return false;
  *crc = crc32c_extend(lengths_crc, rest);

  size_t lengths_size = stored.size - rest.size;
  char *joined = arena_alloc(arena, lengths_size + total);
  if (!joined) return false;
  memcpy(joined, stored.data, lengths_size);
  memcpy(joined + lengths_size, rest.data + sizeof *crc, total);
  *content = (Str){joined, lengths_size + total};
  return true;
}

static bool verify(Bundle *bundle, const BundleEntry *entry, Str stored, Str *content) {
  uint32_t crc;
  *content = stored;
  if (entry->dtype != TENSORFLOW__DATA_TYPE__DT_STRING)
    crc = crc32c_extend(0, stored);
  else if (!read_strings(&bundle->arena, stored, box_count(&entry->box), content, &crc))
    return false;
  return crc32c_mask(crc) == wire_get_value(entry->message, BUNDLE_ENTRY_CRC32C);
}

bool bundle_content(Bundle *bundle, const BundleEntry *entry, Str *content) {
  Context *context = bundle->arena.context;
  uint64_t count = (uint64_t)box_count(&entry->box);
  *content = count ? bundle->contents[entry->row] : STR("");
  if (count == 0 || content->data) return true;

  uint64_t shard = wire_get_value(entry->message, BUNDLE_ENTRY_SHARD_ID);
  if (shard >= bundle->shard_count) return bundle_fail(bundle, "an entry names no real shard");
  Run run = {arena_format(&bundle->arena, "%s.data-%05zu-of-%05zu", bundle->prefix, (size_t)shard,
                          bundle->shard_count)
                 .data,
             &bundle->shards[shard], wire_get_value(entry->message, BUNDLE_ENTRY_OFFSET),
             wire_get_value(entry->message, BUNDLE_ENTRY_SIZE)};
  if (run.size < count || (entry->dtype != TENSORFLOW__DATA_TYPE__DT_STRING && run.size % count))
    return bundle_fail(bundle, "a tensor's size does not fit its shape");
  if (!run.path) return false;
  Str stored = STR("");
  if (!read_run(bundle, &run, &stored)) return fail_on_shard(context, run.path);
  if (!verify(bundle, entry, stored, content)) {
    fail(context, STATUS_BAD_INPUT,
         "%s: damaged: the %" PRIu64 " bytes from byte %" PRIu64 " fail their checksum", run.path,
         run.size, run.offset);
    return fail_on_shard(context, run.path);
  }
  bundle->contents[entry->row] = *content;
  return true;
}
