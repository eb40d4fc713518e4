// Reads tensors from a checkpoint: PREFIX.index and its shards, PREFIX.data-00000-of-00002 and so
// on. A SavedModel's prefix is FOLDER/variables/variables.
#pragma once

#include "base/context.h"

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

// Reads the index; a shard is opened when a tensor in it is first read. With `map`, numbers stay in
// the file, and the process dies if another one cuts it short. NULL on failure.
Checkpoint *checkpoint_open(Context *context, const char *prefix, bool map);
// Accepts NULL.
void checkpoint_close(Checkpoint *checkpoint);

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
