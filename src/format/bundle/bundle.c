#include "format/bundle/bundle.h"

#include "format/foreign.h"
#include "format/message.h"
#include "io/path.h"
#include "proto/checkpoint.pb-c.h"

#include <errno.h>
#include <unistd.h>

enum { MAX_SHARDS = 1 << 20 };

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
      BUNDLE_VERSION)
    return fail(context, STATUS_BAD_INPUT, "%s: its format is newer than graft",
                bundle->index_path);
  uint64_t count = wire_get_value(header, BUNDLE_HEADER_NUM_SHARDS);
  if (count > MAX_SHARDS) return bundle_fail(bundle, "its number of shards is absurd");
  bundle->contents = ARENA_NEW(&bundle->arena, Str, bundle->table.count);
  bundle->shards = ARENA_NEW(&bundle->arena, Shard, count);
  if (bundle->shards) bundle->shard_count = count;
  return !failed(context);
}

bool bundle_check_not_foreign(Context *context, const char *path, Str start) {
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
      !bundle_check_not_foreign(context, path, bundle->index.bytes))
    return false;
  if (!table_read(&bundle->arena, &bundle->table, bundle->index.bytes))
    return fail_within(context, "%s", path);
  return read_header(bundle);
}

void bundle_close(Bundle *bundle) {
  Context *context = bundle->arena.context;
  for (Shard *shard = bundle->shards; shard && shard < bundle->shards + bundle->shard_count;
       shard++) {
    file_free(context, &shard->mapping);
    if (shard->is_open) close(shard->descriptor);
  }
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
