// Writes a file so that its name holds either all of the new bytes or what it held before.
//
// A symbolic link is followed, and a file that is replaced keeps its permissions. What cannot be
// replaced is written to directly: standard output ("-"), a pipe or a device.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "io/signals.h"

typedef struct {
  Context *context;
  Arena paths;
  const char *name;      // For messages.
  const char *target;    // NULL when writing directly.
  const char *folder;    // The target's, once the file is about to appear.
  const char *temporary; // NULL while the new file has no name.
  int descriptor;
  bool owns_descriptor;
  Buffer pending;
  size_t size, size_sent_to_disk, size_uncached;
  size_t limit; // A caller may set this to protobuf's limit; passing it is then an error.
  // A caller may name a mapped file. Large runs of its bytes then go from file to file in the
  // kernel, which is quicker than through the mapping and keeps them out of this process.
  Str source;
  int source_descriptor;
  HeldSignals signals;
} Output;

bool is_standard_output(const char *path);

// Whatever this returns, end with output_finish.
bool output_open(Context *context, Output *output, const char *path);
// Does nothing after an error.
bool output_write(Output *output, Str bytes);
// Waits until the bytes are on disk. output_finish does so too; this is for a caller that has
// something to do at the last moment before the file appears.
bool output_sync(Output *output);
// Puts the file in place, or throws it away when the context holds an error.
bool output_finish(Output *output);
// For files that are useless without each other: neither appears before both are on disk.
bool output_finish_both(Output *first, Output *second);

// All of the above, for bytes that are at hand.
bool output_save(Context *context, const char *path, Str bytes);
