// Reading whole files, and the small things that all code that touches files needs.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

#include <sys/stat.h>

// As large as a protobuf message can be.
enum { FILE_MAX_SIZE = INT32_MAX };

typedef struct {
  Str bytes;
  bool is_mapped;
  dev_t device; // These two identify a mapped file.
  ino_t inode;
} FileBytes;

// Reads a file or a pipe, or standard input for "-", and refuses one that passes 2 GiB. With `map`,
// a large file's bytes stay in the file, and the process dies if another one cuts it short.
bool file_read(Context *context, FileBytes *file, const char *path, bool map);
// Reads `size` bytes from `offset` in an open regular file. `path` is for messages.
bool file_read_part(Context *context, int descriptor, const char *path, char *destination,
                    size_t size, uint64_t offset);
// Maps an open regular file. False, with no error, where that cannot be done.
bool file_map(FileBytes *file, int descriptor, const struct stat *status);
// Opens the file that is mapped. -1, with no error, when it is no longer at `path`.
int file_reopen(const FileBytes *file, const char *path);
// If `part` is large and lies in the file's mapping, gives its pages back. They can still be read.
void file_page_out(const FileBytes *file, Str part);
// Accepts a zeroed file, and one whose reading failed.
void file_free(Context *context, FileBytes *file);

// Records "<path>: cannot <action>: <what errno says>". Returns false.
bool fail_on_file(Context *context, const char *path, const char *action);
// Records that `name` passes protobuf's limit of 2 GiB. Returns false.
bool fail_too_large(Context *context, const char *name);
