// Listing, copying and removing folders.
#pragma once

#include "base/arena.h"
#include "base/vec.h"

#include <sys/stat.h>

typedef VEC(const char *) Names;

// Appends the names in `folder`, sorted. The strings live in the arena.
bool folder_list(Arena *arena, Names *names, const char *folder);

typedef struct {
  const char *from, *to; // Both are resolved paths of folders that exist.
  const char *doomed;    // A folder that `to` will replace, so that no link may lead into it.
  // `from` is about to go, so hard links will do, and what `to` already holds stays as it is.
  bool is_rescue;
  // Optional: whether to leave out an entry, given by its path within `from`.
  bool (*skips)(const void *data, const char *entry);
  const void *data;
} FolderCopy;

// Copies the named entries and all that they hold, and waits until it is on disk. A symbolic link
// stays a link to the same thing. The folders `to` and `doomed` are never themselves copied.
bool folder_copy(Context *context, const FolderCopy *copy, const Names *names);
// Copies a file or a folder to a name that is free.
bool copy_as(Arena *arena, const char *from, const char *to);
// Removes a folder and what it holds, following no links. It needs no memory and records no error,
// since it cleans up after errors.
void folder_remove(const char *path);

// A hidden name beside `target` that no other process would choose.
const char *temporary_path(Arena *arena, const char *target, unsigned attempt);
// Whether temporary_path could have given `name` for `target`, in any process.
bool is_temporary_name(const char *name, const char *target);
// Gives an open file or folder the mode of the one it replaces, and its owner where that is
// allowed.
void inherit_permissions(int descriptor, const struct stat *old);
bool sync_descriptor(Context *context, int descriptor, const char *name);
// Makes the folder's list of names last, where the file system can.
void folder_sync(const char *folder);
