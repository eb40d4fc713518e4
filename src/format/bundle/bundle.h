// A checkpoint as it is stored: an index of entries, each naming a run of bytes in one shard.
// checkpoint.c builds whole tensors from these.
#pragma once

#include "format/bundle/box.h"
#include "format/bundle/table.h"
#include "format/fields.h"
#include "io/file.h"
#include "io/output.h"

enum { BUNDLE_VERSION = 1 };

typedef struct {
  const char *path; // NULL until it is first needed.
  bool is_open;
  int descriptor;
  FileBytes mapping;
} Shard;

typedef struct {
  Arena arena;
  const char *prefix, *index_path;
  bool map;
  FileBytes index;
  Table table;
  Str *contents; // For each row, once it has been read and verified.
  Shard *shards;
  size_t shard_count, open_count;
} Bundle;

typedef struct {
  size_t row;
  Str message; // A BundleEntryProto.
  int32_t dtype;
  Str shape;
  Box box;
} BundleEntry;

// Whatever this returns, end with bundle_close.
bool bundle_open(Context *context, Bundle *bundle, const char *prefix, bool map);
void bundle_close(Bundle *bundle);

bool bundle_entry(Bundle *bundle, size_t row, BundleEntry *entry);
// Reads an entry that has no slices, in the form of CheckpointTensor's `content`.
bool bundle_content(Bundle *bundle, const BundleEntry *entry, Str *content);
// Streams the stored bytes of such an entry, and verifies those of numbers and strings.
bool bundle_copy(Bundle *bundle, const BundleEntry *entry, Output *output);
// What an entry's checksum starts from when it holds strings. Takes their lengths from `rest`.
// False when those are malformed, or add up to more than `rest` has.
bool bundle_sum_lengths(Str *rest, int64_t count, uint64_t *total, uint32_t *crc);
// Records that the index is damaged, and how. Returns false.
bool bundle_fail(Bundle *bundle, const char *fault);
// Says what a file is instead, when its first bytes show that.
bool bundle_check_not_foreign(Context *context, const char *path, Str start);
