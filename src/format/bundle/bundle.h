// A checkpoint as it is stored: an index of entries, each naming a run of bytes in one shard.
// checkpoint.c builds whole tensors from these.
#pragma once

#include "format/bundle/box.h"
#include "format/bundle/table.h"
#include "format/fields.h"
#include "io/file.h"

typedef struct {
  Arena arena;
  const char *prefix, *index_path;
  bool map;
  FileBytes index;
  Table table;
  Str *contents; // For each row, once it has been read and verified.
  FileBytes *shards;
  size_t shard_count;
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
// Records that the index is damaged, and how. Returns false.
bool bundle_fail(Bundle *bundle, const char *fault);
