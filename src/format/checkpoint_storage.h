// What an open checkpoint owns. Only the code that reads and writes checkpoints needs it.
#pragma once

#include "format/bundle/bundle.h"
#include "format/checkpoint.h"

struct Checkpoint {
  Context *context;
  Bundle bundle;
  size_t first_tensor; // The rows before it are the header and the slices.
  Buffer scratch;
};

bool checkpoint_entry(Checkpoint *checkpoint, Str key, BundleEntry *entry);
// The entry of one part of a partitioned variable. `slice` is a TensorSliceProto.
bool checkpoint_slice_entry(Checkpoint *checkpoint, Str key, Str slice, BundleEntry *entry);
