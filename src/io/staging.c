#include "io/staging.h"

#include "io/file.h"
#include "io/folder.h"
#include "io/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

enum { NEW_FOLDER_MODE = 0777 };

static int open_folder(const char *path) {
  return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static const char *resolve_target(Arena *arena, const char *path) {
  if (path_is_folder(path)) return path_resolve(arena, path);
  path = path_follow_links(arena, path);
  return path_join(arena, path_resolve(arena, path_parent(arena, path)), path_name(path).data);
}

// A save holds a lock on its folder, so one that is not locked was left by a save that was killed.
static void remove_abandoned(const Staging *staging) {
  Arena *arena = staging->arena;
  const char *parent = path_parent(arena, staging->target);
  Names names = {0};
  if (access(parent, R_OK) == 0) folder_list(arena, &names, parent);
  for (size_t i = 0; i < names.count; i++) {
    if (!is_temporary_name(names.items[i], staging->target)) continue;
    const char *path = path_join(arena, parent, names.items[i]);
    int descriptor = open_folder(path);
    if (descriptor < 0) continue;
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0) folder_remove(path);
    close(descriptor);
  }
  vec_free(arena->context, &names);
}

bool staging_open(Arena *arena, Staging *staging, const char *target) {
  Context *context = arena->context;
  *staging = (Staging){arena, target, resolve_target(arena, target), .descriptor = -1};
  bool is_resolved = *staging->target || fail_on_file(context, target, "write");
  signals_hold(&staging->signals);
  if (!is_resolved) return false;
  remove_abandoned(staging);

  for (unsigned attempt = 0; !staging->path; attempt++) {
    const char *path = temporary_path(arena, staging->target, attempt);
    if (mkdir(path, NEW_FOLDER_MODE) == 0)
      staging->path = path;
    else if (errno != EEXIST)
      return fail_on_file(context, target, "write");
  }
  staging->descriptor = open_folder(staging->path);
  if (staging->descriptor < 0) return fail_on_file(context, target, "write");
  flock(staging->descriptor, LOCK_EX);

  struct stat old;
  if (stat(staging->target, &old) != 0) return !failed(context);
  if (faccessat(AT_FDCWD, staging->target, W_OK, AT_EACCESS) != 0)
    return fail_on_file(context, target, "write");
  inherit_permissions(staging->descriptor, &old);
  return !failed(context);
}

// For file systems that cannot exchange two names, such as NFS. Between the two renames the old
// folder is whole, under a name that no later save removes.
static bool replace_in_two_steps(Staging *staging) {
  const char *aside = arena_format(staging->arena, "%s.old", staging->path).data;
  if (!aside || rename(staging->target, aside) != 0) return false;
  if (rename(staging->path, staging->target) == 0) {
    staging->path = aside;
    return true;
  }
  int error = errno;
  (void)rename(aside, staging->target);
  errno = error;
  return false;
}

// Afterwards staging->path names the old folder, or nothing.
static bool put_in_place(Staging *staging) {
  if (rename(staging->path, staging->target) == 0) {
    staging->path = NULL;
    return true;
  }
  if (errno != ENOTEMPTY && errno != EEXIST) return false;
  if (renameat2(AT_FDCWD, staging->path, AT_FDCWD, staging->target, RENAME_EXCHANGE) == 0)
    return true;
  return (errno == EINVAL || errno == ENOSYS) && replace_in_two_steps(staging);
}

bool staging_finish(Staging *staging) {
  Context *context = staging->arena->context;
  const char *parent = path_parent(staging->arena, staging->target);
  if (!failed(context) && sync_descriptor(context, staging->descriptor, staging->name) &&
      signals_check(context)) {
    if (put_in_place(staging))
      folder_sync(parent);
    else
      fail_on_file(context, staging->name, "replace");
  }
  if (staging->path) folder_remove(staging->path);
  if (staging->descriptor >= 0) close(staging->descriptor);
  signals_release(&staging->signals);
  return !failed(context);
}
