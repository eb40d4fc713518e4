#include "io/path.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 }; // As the kernel has it.

static const char *or_empty(Str text) {
  return text.data ? text.data : "";
}

static Str without_last_slashes(Str path) {
  while (path.size > 1 && path.data[path.size - 1] == '/') path.size--;
  return path;
}

Str path_name(const char *path) {
  Str whole = without_last_slashes(str_from(path));
  size_t slash = str_find_last(whole, '/');
  return slash < whole.size ? str_drop(whole, slash + 1) : whole;
}

const char *path_parent(Arena *arena, const char *path) {
  if (!*path) return "";
  Str parent = without_last_slashes((Str){path, (size_t)(path_name(path).data - path)});
  return parent.size ? or_empty(arena_copy(arena, parent)) : ".";
}

const char *path_join(Arena *arena, const char *folder, const char *name) {
  if (!*folder || failed(arena->context)) return "";
  const char *slash = str_ends_with(str_from(folder), STR("/")) ? "" : "/";
  return or_empty(arena_format(arena, "%s%s%s", folder, slash, name));
}

const char *path_link_target(Arena *arena, const char *path) {
  char target[PATH_MAX];
  ssize_t size = readlink(path, target, sizeof target);
  return size > 0 ? or_empty(arena_copy(arena, (Str){target, (size_t)size})) : "";
}

const char *path_follow_links(Arena *arena, const char *path) {
  path = or_empty(arena_copy(arena, without_last_slashes(str_from(path))));
  for (int i = 0; i < MAX_LINKS; i++) {
    const char *target = path_link_target(arena, path);
    if (!*target) break;
    if (*target != '/') target = path_join(arena, path_parent(arena, path), target);
    path = or_empty(arena_copy(arena, without_last_slashes(str_from(target))));
  }
  return failed(arena->context) ? "" : path;
}

const char *path_resolve(Arena *arena, const char *path) {
  char resolved[PATH_MAX];
  return realpath(path, resolved) ? or_empty(arena_copy(arena, str_from(resolved))) : "";
}

bool path_exists(const char *path) {
  struct stat status;
  return lstat(path, &status) == 0;
}

bool path_is_folder(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool path_is_special(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && !S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode);
}

bool path_is_same(const char *a, const char *b) {
  struct stat first, second;
  return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

bool path_is_within(const char *path, const char *folder) {
  size_t size = strlen(folder);
  return size && strncmp(path, folder, size) == 0 &&
         (path[size] == '\0' || path[size] == '/' || folder[size - 1] == '/');
}

bool path_name_ends_with(const char *path, const char *ending) {
  Str name = path_name(path);
  size_t size = strlen(ending);
  if (name.size < size) return false;
  for (size_t i = 0; i < size; i++) {
    char letter = name.data[name.size - size + i];
    if ((letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter) != ending[i]) return false;
  }
  return true;
}
