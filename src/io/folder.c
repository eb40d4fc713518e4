#include "io/folder.h"

#include "io/file.h"
#include "io/path.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { OPEN_FOLDERS = 16, LONGEST_STEM = 200, PERMISSION_BITS = 07777 };

static int compare_names(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool folder_list(Arena *arena, Names *names, const char *folder) {
  Context *context = arena->context;
  DIR *listing = opendir(folder);
  if (!listing) return fail_on_file(context, folder, "list");
  size_t first = names->count;
  while (keep_going(context)) {
    errno = 0;
    const struct dirent *entry = readdir(listing); // NOLINT(concurrency-mt-unsafe): not shared
    if (!entry && errno) fail_on_file(context, folder, "list");
    if (!entry) break;
    Str name = str_from(entry->d_name);
    if (str_is(name, ".") || str_is(name, "..")) continue;
    name = arena_copy(arena, name);
    if (name.data) (void)vec_push(context, names, name.data);
  }
  closedir(listing);
  if (names->count > first)
    qsort((void *)(names->items + first), names->count - first, sizeof(char *), compare_names);
  return !failed(context);
}

static int unlock_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  (void)walk;
  if (kind == FTW_D && (status->st_mode & S_IRWXU) != S_IRWXU) chmod(path, S_IRWXU);
  return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
  (void)status;
  (void)kind;
  (void)walk;
  (void)remove(path);
  return 0;
}

void folder_remove(const char *path) {
  // NOLINTBEGIN(concurrency-mt-unsafe): nftw is unsafe only with FTW_CHDIR
  nftw(path, unlock_entry, OPEN_FOLDERS, FTW_PHYS | FTW_MOUNT);
  nftw(path, remove_entry, OPEN_FOLDERS, FTW_PHYS | FTW_MOUNT | FTW_DEPTH);
  // NOLINTEND(concurrency-mt-unsafe)
}

static Str temporary_stem(const char *target) {
  Str name = path_name(target);
  return str_take(name, name.size < LONGEST_STEM ? name.size : LONGEST_STEM);
}

const char *temporary_path(Arena *arena, const char *target, unsigned attempt) {
  Str stem = temporary_stem(target);
  Str name =
      arena_format(arena, ".%.*s.graft-%d-%u", (int)stem.size, stem.data, (int)getpid(), attempt);
  return name.data ? path_join(arena, path_parent(arena, target), name.data) : "";
}

bool is_temporary_name(const char *name, const char *target) {
  Str stem = temporary_stem(target), rest = str_from(name), mark = STR(".graft-");
  if (name[0] != '.' || !str_starts_with(str_drop(rest, 1), stem)) return false;
  rest = str_drop(rest, 1 + stem.size);
  if (!str_starts_with(rest, mark)) return false;
  rest = str_drop(rest, mark.size);
  int64_t number;
  return str_to_int(str_split(&rest, '-'), &number) && str_to_int(rest, &number);
}

void inherit_permissions(int descriptor, const struct stat *old) {
  mode_t mode = old->st_mode & PERMISSION_BITS;
  bool has_owner = fchown(descriptor, old->st_uid, old->st_gid) == 0;
  if (!has_owner) mode &= ~(mode_t)S_ISUID;
  // What the old group was allowed must not pass to another.
  if (!has_owner && fchown(descriptor, (uid_t)-1, old->st_gid) != 0)
    mode = (mode & ~(mode_t)(S_ISGID | S_IRWXG)) | (mode & S_IRWXO) << 3;
  fchmod(descriptor, mode);
}

bool sync_descriptor(Context *context, int descriptor, const char *name) {
  return fsync(descriptor) == 0 || errno == EINVAL || fail_on_file(context, name, "write");
}

void folder_sync(const char *folder) {
  int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}
