// Reads the bytes of entries from a checkpoint's shards.
#include "format/bundle/bundle.h"
#include "format/bundle/crc32c.h"
#include "format/foreign.h"
#include "proto/tensor.pb-c.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
  SIGNATURE_SIZE = 64,
  CHUNK_SIZE = 1 << 20,
  // These stay open, and so can still be read after a save has replaced their files.
  MOST_OPEN_SHARDS = 256,
};

// The bytes of one entry.
typedef struct {
  Shard *shard;
  uint64_t offset, size;
} Run;

// A shard that is a Git LFS pointer looks cut short or damaged, but deserves better advice.
static bool check_not_foreign(Context *context, const Shard *shard) {
  char start[SIGNATURE_SIZE];
  ssize_t size = pread(shard->descriptor, start, sizeof start, 0);
  return size <= 0 || bundle_check_not_foreign(context, shard->path, (Str){start, (size_t)size});
}

static bool open_shard(Bundle *bundle, Shard *shard) {
  Context *context = bundle->arena.context;
  if (!shard->path)
    shard->path = arena_format(&bundle->arena, "%s.data-%05td-of-%05zu", bundle->prefix,
                               shard - bundle->shards, bundle->shard_count)
                      .data;
  if (!shard->path) return false;
  if (shard->is_open) return true;
  shard->descriptor = open(shard->path, O_RDONLY | O_CLOEXEC);
  if (shard->descriptor < 0 && errno == ENOENT)
    return fail(context, STATUS_BAD_INPUT, "%s: this shard of the checkpoint is missing",
                shard->path);
  if (shard->descriptor < 0) return fail_on_file(context, shard->path, "open");
  bundle->open_count++;
  return shard->is_open = true;
}

static bool lies_within(const Run *run, uint64_t size) {
  return run->offset <= size && run->size <= size - run->offset;
}

// Whatever this returns, end with finish_run.
static bool start_run(Bundle *bundle, const BundleEntry *entry, Run *run) {
  Context *context = bundle->arena.context;
  *run = (Run){.offset = wire_get_value(entry->message, BUNDLE_ENTRY_OFFSET),
               .size = wire_get_value(entry->message, BUNDLE_ENTRY_SIZE)};
  uint64_t number = wire_get_value(entry->message, BUNDLE_ENTRY_SHARD_ID);
  if (number >= bundle->shard_count) return bundle_fail(bundle, "an entry names no real shard");
  Shard *shard = &bundle->shards[number];
  if (!open_shard(bundle, shard)) return false;
  run->shard = shard;

  struct stat status;
  if (fstat(shard->descriptor, &status) != 0) return fail_on_file(context, shard->path, "read");
  if (!lies_within(run, (uint64_t)status.st_size))
    return check_not_foreign(context, shard) &&
           fail(context, STATUS_BAD_INPUT,
                "%s: the shard is cut short: it has %" PRIu64
                " bytes, and the tensor takes %" PRIu64 " from byte %" PRIu64,
                shard->path, (uint64_t)status.st_size, run->size, run->offset);
  if (bundle->map && !shard->mapping.is_mapped)
    file_map(&shard->mapping, shard->descriptor, &status);
  return true;
}

static bool finish_run(Bundle *bundle, const Run *run) {
  if (run->shard && bundle->open_count > MOST_OPEN_SHARDS) {
    close(run->shard->descriptor);
    run->shard->is_open = false;
    bundle->open_count--;
  }
  return !failed(bundle->arena.context);
}

static bool fail_checksum(Context *context, const Run *run) {
  return check_not_foreign(context, run->shard) &&
         fail(context, STATUS_BAD_INPUT,
              "%s: damaged: the %" PRIu64 " bytes from byte %" PRIu64 " fail their checksum",
              run->shard->path, run->size, run->offset);
}

static bool matches(const BundleEntry *entry, uint32_t crc) {
  return crc32c_mask(crc) == wire_get_value(entry->message, BUNDLE_ENTRY_CRC32C);
}

static bool read_run(Bundle *bundle, const Run *run, Str *bytes) {
  const Shard *shard = run->shard;
  if (shard->mapping.is_mapped && lies_within(run, shard->mapping.bytes.size)) {
    *bytes = (Str){shard->mapping.bytes.data + run->offset, run->size};
    return true;
  }
  char *copy = arena_alloc(&bundle->arena, run->size);
  *bytes = (Str){copy, run->size};
  return copy && file_read_part(bundle->arena.context, shard->descriptor, shard->path, copy,
                                run->size, run->offset);
}

bool bundle_sum_lengths(Str *rest, int64_t count, uint64_t *total, uint32_t *crc) {
  *total = *crc = 0;
  for (uint64_t room = rest->size, length; count > 0; count--, *total += length) {
    if (!wire_read_varint(rest, &length) || length > room - *total) return false;
    *crc = crc32c_extend(*crc, (Str){(char *)&length, length > UINT32_MAX ? 8 : 4});
  }
  return true;
}

// Strings are stored as their lengths, a checksum of those, and their bytes. The content is the
// same without the checksum.
static bool verify_strings(Arena *arena, const BundleEntry *entry, Str *content) {
  Str stored = *content, rest = stored;
  uint64_t total;
  uint32_t crc;
  if (!bundle_sum_lengths(&rest, box_count(&entry->box), &total, &crc) ||
      rest.size != total + sizeof crc || !matches(entry, crc32c_extend(crc, rest)))
    return false;
  size_t lengths_size = stored.size - rest.size;
  char *joined = arena_alloc(arena, lengths_size + total);
  if (!joined) return false;
  memcpy(joined, stored.data, lengths_size);
  memcpy(joined + lengths_size, rest.data + sizeof crc, total);
  *content = (Str){joined, lengths_size + total};
  return true;
}

static bool holds_strings(const BundleEntry *entry) {
  return entry->dtype == TENSORFLOW__DATA_TYPE__DT_STRING;
}

bool bundle_content(Bundle *bundle, const BundleEntry *entry, Str *content) {
  uint64_t count = (uint64_t)box_count(&entry->box);
  *content = count ? bundle->contents[entry->row] : STR("");
  if (count == 0 || content->data) return true;

  uint64_t size = wire_get_value(entry->message, BUNDLE_ENTRY_SIZE);
  if (size < count || (!holds_strings(entry) && size % count))
    return bundle_fail(bundle, "a tensor's size does not fit its shape");
  Run run;
  if (start_run(bundle, entry, &run) && read_run(bundle, &run, content)) {
    if (holds_strings(entry) ? verify_strings(&bundle->arena, entry, content)
                             : matches(entry, crc32c_extend(0, *content)))
      bundle->contents[entry->row] = *content;
    else
      fail_checksum(bundle->arena.context, &run);
  }
  return finish_run(bundle, &run);
}

// Returns the checksum of the bytes.
static uint32_t copy_run(const Run *run, Output *output) {
  Context *context = output->context;
  size_t room = run->size < CHUNK_SIZE ? run->size : CHUNK_SIZE;
  char *chunk = mem_alloc(context, room);
  uint32_t crc = 0;
  for (uint64_t done = 0; done < run->size && !failed(context); done += room) {
    Str part = {chunk, run->size - done < room ? run->size - done : room};
    if (!file_read_part(context, run->shard->descriptor, run->shard->path, chunk, part.size,
                        run->offset + done))
      break;
    crc = crc32c_extend(crc, part);
    output_write(output, part);
  }
  mem_free(context, chunk);
  return crc;
}

bool bundle_copy(Bundle *bundle, const BundleEntry *entry, Output *output) {
  Str content;
  if (holds_strings(entry) && !bundle_content(bundle, entry, &content)) return false;
  // A variant's checksum travels with it, for TensorFlow to verify.
  bool holds_numbers = !holds_strings(entry) && entry->dtype != TENSORFLOW__DATA_TYPE__DT_VARIANT;
  Run run;
  if (start_run(bundle, entry, &run) && !matches(entry, copy_run(&run, output)) && holds_numbers)
    fail_checksum(bundle->arena.context, &run);
  return finish_run(bundle, &run);
}
