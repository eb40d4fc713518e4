// File names. Each result lives in the arena; when memory runs out it is "", which names no file.
#pragma once

#include "base/arena.h"

// Both ignore slashes at the end. The parent of a bare name is ".".
Str path_name(const char *path);
const char *path_parent(Arena *arena, const char *path);
const char *path_join(Arena *arena, const char *folder, const char *name);
// Follows symbolic links in the last component, to a name that need not exist.
const char *path_follow_links(Arena *arena, const char *path);
// The absolute path without links, "." or "..". "" when nothing is there.
const char *path_resolve(Arena *arena, const char *path);
// What a symbolic link holds. "" when `path` is not one.
const char *path_link_target(Arena *arena, const char *path);

// Whether anything has this name, if only a broken link.
bool path_exists(const char *path);
bool path_is_folder(const char *path);
// Whether it is a pipe, a device or a socket.
bool path_is_special(const char *path);
bool path_is_same(const char *a, const char *b);
// For resolved paths: whether `path` is `folder` or lies in it.
bool path_is_within(const char *path, const char *folder);
// `ending` is in lower case, and matches either case.
bool path_name_ends_with(const char *path, const char *ending);
