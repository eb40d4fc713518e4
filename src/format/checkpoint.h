// Reads and writes checkpoints: PREFIX.index and its shards, PREFIX.data-00000-of-00002 and so on.
#pragma once

#include "base/arena.h"

// The prefix of a SavedModel's checkpoint, within its folder.
#define MODEL_CHECKPOINT "variables/variables"

typedef struct Checkpoint Checkpoint;

// Everything here lasts until checkpoint_close.
typedef struct {
  int32_t dtype; // A number of TensorFlow's DataType.
  Str shape;     // A TensorShapeProto.
  int64_t element_count;
  // What a TensorProto's tensor_content would hold: numbers in row-major order, or for strings all
  // the lengths as varints and then all the bytes. Each number has the same width, but this
  // layer does not know whether it is the dtype's.
  Str content;
} CheckpointTensor;

// The prefix of the checkpoint that a user means by `path`: its prefix, one of its files, a folder
// of checkpoints or a SavedModel. NULL, with an error, when there is none.
const char *checkpoint_locate(Arena *arena, const char *path);

// Reads the index; a shard is opened when a tensor in it is first read. With `map`, numbers stay in
// the file, and the process dies if another one cuts it short. NULL on failure.
Checkpoint *checkpoint_open(Context *context, const char *prefix, bool map);
// Accepts NULL.
void checkpoint_close(Checkpoint *checkpoint);

// The prefix that it was opened by.
const char *checkpoint_path(const Checkpoint *checkpoint);
// The tensors' keys, in sorted order. A partitioned variable has one key, for the whole of it.
size_t checkpoint_count(const Checkpoint *checkpoint);
Str checkpoint_key(const Checkpoint *checkpoint, size_t index);
bool checkpoint_has(const Checkpoint *checkpoint, Str key);

// Fills in all but `content`, from the index alone.
bool checkpoint_describe(Checkpoint *checkpoint, Str key, CheckpointTensor *tensor);
// Verifies the checksum, and puts a partitioned variable together. A variant or a resource cannot
// be read: that is STATUS_DECLINED. A missing key and a damaged file are STATUS_BAD_INPUT.
bool checkpoint_read(Checkpoint *checkpoint, Str key, CheckpointTensor *tensor);
// Reads the part of a variable that starts at `starts` and has `sizes`, each with one number for
// every dimension. A size of -1 means the whole dimension.
bool checkpoint_read_slice(Checkpoint *checkpoint, Str key, const int64_t *starts,
                           const int64_t *sizes, size_t rank, CheckpointTensor *tensor);
// As file_page_out, for bytes that may be a tensor's content.
void checkpoint_page_out(const Checkpoint *checkpoint, Str content);

// One tensor of a checkpoint that is to be written.
typedef struct {
  Str key;
  Checkpoint *source; // It streams from this one's `source_key`,
  Str source_key;
  CheckpointTensor tensor; // or without a source from here.
} CheckpointItem;

// Writes one shard and the index, and then removes the other shards of a checkpoint that had this
// prefix. The keys must differ. `name` stands for the prefix in messages.
bool checkpoint_write(Context *context, const char *prefix, const char *name,
                      const CheckpointItem *items, size_t count);
