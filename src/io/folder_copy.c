#include "io/file.h"
#include "io/folder.h"
#include "io/path.h"
#include "io/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

enum { CHUNK_SIZE = 1 << 23, ACCESS_BITS = 0777 };

typedef struct {
  const FolderCopy *copy;
  Arena arena;
  Names entries; // Relative paths. Copying a folder adds what it holds.
  Names folders; // The ones made so far.
} Copier;

static bool copy_bytes(Context *context, int from, int to, const char *name) {
  // copy_file_range can share blocks, but only within some file systems.
  bool by_range = true;
  while (signals_check(context)) {
    ssize_t count = by_range ? copy_file_range(from, NULL, to, NULL, CHUNK_SIZE, 0)
                             : sendfile(to, from, NULL, CHUNK_SIZE);
    if (count > 0)
      sync_file_range(to, 0, 0, SYNC_FILE_RANGE_WRITE);
    else if (by_range)
      by_range = false;
    else if (count == 0)
      return sync_descriptor(context, to, name);
    else if (errno != EINTR)
      return fail_on_file(context, name, "copy");
  }
  return false;
}

static bool copy_file(Context *context, const char *from, const char *to, mode_t mode) {
  int source = open(from, O_RDONLY | O_CLOEXEC);
  if (source < 0) return fail_on_file(context, from, "open");
  int copy = open(to, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, (mode & ACCESS_BITS) | S_IWUSR);
  if (copy < 0) {
    fail_on_file(context, from, "copy");
  } else {
    copy_bytes(context, source, copy, from);
    close(copy);
  }
  close(source);
  return !failed(context);
}

// Whether a relative link at `entry` climbs above the folder that is being copied.
static bool leads_outside(const char *entry, const char *target) {
  int depth = 0;
  for (; *entry; entry++) depth += *entry == '/';
  for (Str rest = str_from(target); rest.size && depth >= 0;) {
    Str part = str_split(&rest, '/');
    if (part.size && !str_is(part, ".")) depth += str_is(part, "..") ? -1 : 1;
  }
  return depth < 0;
}

static bool copy_link(Copier *copier, const char *entry, const char *from, const char *to) {
  Arena *arena = &copier->arena;
  const char *target = path_link_target(arena, from);
  if (!copier->copy->is_rescue && (*target == '/' || leads_outside(entry, target))) {
    const char *resolved = path_resolve(arena, from);
    if (path_is_within(resolved, copier->copy->doomed))
      return fail(arena->context, STATUS_USAGE, "%s is a link into %s, which would be replaced",
                  from, copier->copy->doomed);
    if (*target != '/')
      target = *resolved ? resolved : path_join(arena, path_parent(arena, from), target);
  }
  return symlink(target, to) == 0 || fail_on_file(arena->context, from, "copy");
}

static bool copy_folder(Copier *copier, const char *entry, const char *from, const char *to,
                        mode_t mode) {
  Context *context = copier->arena.context;
  if (strcmp(from, copier->copy->to) == 0 || strcmp(from, copier->copy->doomed) == 0) return true;
  if (mkdir(to, (mode & ACCESS_BITS) | S_IRWXU) != 0 && errno != EEXIST)
    return fail_on_file(context, from, "copy");
  Names *entries = &copier->entries;
  size_t first = entries->count;
  if (!folder_list(&copier->arena, entries, from)) return false;
  for (size_t i = first; i < entries->count; i++)
    entries->items[i] = path_join(&copier->arena, entry, entries->items[i]);
  return vec_push(context, &copier->folders, to);
}

static bool copy_entry(Copier *copier, const char *entry) {
  Context *context = copier->arena.context;
  if (copier->copy->skips && copier->copy->skips(copier->copy->data, entry)) return true;
  const char *from = path_join(&copier->arena, copier->copy->from, entry);
  const char *to = path_join(&copier->arena, copier->copy->to, entry);
  struct stat status, present;
  if (lstat(from, &status) != 0) return fail_on_file(context, from, "copy");
  if (lstat(to, &present) == 0 && !(S_ISDIR(status.st_mode) && S_ISDIR(present.st_mode)))
    return true;
  if (S_ISDIR(status.st_mode)) return copy_folder(copier, entry, from, to, status.st_mode);
  if (copier->copy->is_rescue && linkat(AT_FDCWD, from, AT_FDCWD, to, 0) == 0) return true;
  if (S_ISLNK(status.st_mode)) return copy_link(copier, entry, from, to);
  if (S_ISREG(status.st_mode)) return copy_file(context, from, to, status.st_mode);
  return fail(context, STATUS_IO, "%s: cannot copy: it is not a file, a folder or a link", from);
}

bool folder_copy(Context *context, const FolderCopy *copy, const Names *names) {
  Copier copier = {.copy = copy, .arena = {.context = context}};
  for (size_t i = 0; i < names->count; i++)
    (void)vec_push(context, &copier.entries, names->items[i]);
  for (size_t i = 0; i < copier.entries.count && signals_check(context); i++)
    copy_entry(&copier, copier.entries.items[i]);
  for (size_t i = 0; i < copier.folders.count && !failed(context); i++)
    folder_sync(copier.folders.items[i]);
  vec_free(context, &copier.entries);
  vec_free(context, &copier.folders);
  arena_free(&copier.arena);
  return !failed(context);
}

bool copy_as(Arena *arena, const char *from, const char *to) {
  Context *context = arena->context;
  struct stat status;
  if (stat(from, &status) != 0) return fail_on_file(context, from, "copy");
  if (S_ISREG(status.st_mode)) return copy_file(context, from, to, status.st_mode);
  Names names = {0};
  if (mkdir(to, (status.st_mode & ACCESS_BITS) | S_IRWXU) != 0)
    fail_on_file(context, from, "copy");
  else if (folder_list(arena, &names, from))
    folder_copy(context, &(FolderCopy){path_resolve(arena, from), to, to, .is_rescue = false},
                &names);
  vec_free(context, &names);
  folder_sync(to);
  return !failed(context);
}
