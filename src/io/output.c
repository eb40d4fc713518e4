#include "io/output.h"

#include "io/file.h"
#include "io/folder.h"
#include "io/path.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
  GATHERED_SIZE = 1 << 18, // Smaller pieces are gathered up to this size, which fits in the cache.
  CHUNK_SIZE = 1 << 22,    // Larger ones go out in chunks, with a look for interrupts after each.
  CACHED_SIZE = 1 << 26,   // So much of a file's end stays in the page cache.
  NEW_FILE_MODE = 0666,
};

// The name under which the kernel shows an open file.
static const char *descriptor_path(Output *output) {
  const char *path = arena_format(&output->paths, "/proc/self/fd/%d", output->descriptor).data;
  return path ? path : "";
}

// A file without a name vanishes even if the process is killed, but not every system has them.
static bool create_unnamed(Output *output) {
  const char *folder = path_parent(&output->paths, output->target);
  output->descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, NEW_FILE_MODE);
  if (output->descriptor < 0) return false;
  if (access(descriptor_path(output), F_OK) == 0) return true;
  close(output->descriptor);
  output->descriptor = -1;
  return false;
}

// Gives the open file a temporary name, or creates a file with one.
static bool take_temporary_name(Output *output) {
  for (unsigned attempt = 0; !failed(output->context); attempt++) {
    const char *path = temporary_path(&output->paths, output->target, attempt);
    bool is_taken;
    if (output->descriptor >= 0) {
      is_taken = linkat(AT_FDCWD, descriptor_path(output), AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
    } else {
      output->descriptor = open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, NEW_FILE_MODE);
      is_taken = output->descriptor >= 0;
    }
    if (is_taken) output->temporary = path;
    if (is_taken || errno != EEXIST)
      return is_taken || fail_on_file(output->context, output->name, "write");
  }
  return false;
}

static bool open_replacement(Output *output, const char *path, const struct stat *old) {
  output->target = path_follow_links(&output->paths, path);
  signals_hold(&output->signals);
  if (!create_unnamed(output) && !take_temporary_name(output)) return false;
  if (old) inherit_permissions(output->descriptor, old);
  return !failed(output->context);
}

bool is_standard_output(const char *path) {
  return strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

bool output_open(Context *context, Output *output, const char *path) {
  *output = (Output){.context = context,
                     .paths = {.context = context},
                     .name = path,
                     .descriptor = -1,
                     .limit = SIZE_MAX,
                     .pending = {.context = context}};
  if (failed(context)) return false;
  if (is_standard_output(path)) {
    output->name = "standard output";
    output->descriptor = STDOUT_FILENO;
    return true;
  }
  output->owns_descriptor = true;
  struct stat old;
  if (stat(path, &old) != 0)
    return errno == ENOENT ? open_replacement(output, path, NULL)
                           : fail_on_file(context, path, "write");
  if (S_ISREG(old.st_mode)) return open_replacement(output, path, &old);
  output->descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
  return output->descriptor >= 0 || fail_on_file(context, path, "write");
}

// Lets the disk work while the rest is written, so that the final sync has little left to do.
static void start_disk(Output *output) {
  size_t waiting = output->size - output->size_sent_to_disk;
  if (!output->target || waiting < CHUNK_SIZE) return;
  sync_file_range(output->descriptor, (off_t)output->size_sent_to_disk, (off_t)waiting,
                  SYNC_FILE_RANGE_WRITE);
  output->size_sent_to_disk = output->size;
}

static bool is_unsupported(int error) {
  return error == ENOSYS || error == EINVAL || error == ESPIPE || error == EOPNOTSUPP ||
         error == EPERM;
}

// Gives back the cache of what the disk has long had, so that a huge file goes through the same few
// pages. Fresh ones can cost more than the copy, and would crowd out the input.
static void recycle_cache(Output *output) {
  if (!output->target || output->size < output->size_uncached + CACHED_SIZE + CHUNK_SIZE) return;
  size_t end = (output->size - CACHED_SIZE) / CHUNK_SIZE * CHUNK_SIZE;
  off_t start = (off_t)output->size_uncached, size = (off_t)(end - output->size_uncached);
  if (sync_file_range(output->descriptor, start, size, SYNC_FILE_RANGE_WAIT_BEFORE) == 0)
    posix_fadvise(output->descriptor, start, size, POSIX_FADV_DONTNEED);
  else if (!is_unsupported(errno)) // The final sync would not hear of it again.
    fail_on_file(output->context, output->name, "write");
  output->size_uncached = end;
}

static ssize_t write_chunk(Output *output, Str bytes) {
  size_t size = bytes.size < CHUNK_SIZE ? bytes.size : CHUNK_SIZE;
  uintptr_t offset = (uintptr_t)bytes.data - (uintptr_t)output->source.data;
  if (offset < output->source.size) {
    ssize_t count =
        sendfile(output->descriptor, output->source_descriptor, &(off_t){(off_t)offset}, size);
    if (count > 0) return count;
    output->source.size = 0; // Not every target allows it, and write() will meet any real error.
  }
  return write(output->descriptor, bytes.data, size);
}

static bool write_now(Output *output, Str bytes) {
  if (bytes.size > output->limit - output->size)
    return fail_too_large(output->context, output->name);
  while (bytes.size && signals_check(output->context)) {
    ssize_t count = write_chunk(output, bytes);
    if (count >= 0) {
      bytes = str_drop(bytes, (size_t)count);
      output->size += (size_t)count;
      start_disk(output);
      recycle_cache(output);
    } else if (errno == EAGAIN) {
      poll(&(struct pollfd){.fd = output->descriptor, .events = POLLOUT}, 1, -1);
    } else if (errno != EINTR) {
      return fail_on_file(output->context, output->name, "write");
    }
  }
  return !failed(output->context);
}

static bool flush(Output *output) {
  Str pending = buffer_str(&output->pending);
  output->pending.size = 0;
  return write_now(output, pending);
}

bool output_write(Output *output, Str bytes) {
  if (output->pending.size + bytes.size > GATHERED_SIZE && !flush(output)) return false;
  if (bytes.size >= GATHERED_SIZE / 2) return flush(output) && write_now(output, bytes);
  buffer_append(&output->pending, bytes);
  return !failed(output->context);
}

bool output_sync(Output *output) {
  if (!flush(output)) return false;
  if (!output->target) return true;
  return sync_descriptor(output->context, output->descriptor, output->name) &&
         signals_check(output->context);
}

// Does all that can run out of room, so that only the rename is left.
static bool get_ready(Output *output) {
  if (!output->target) return true;
  output->folder = path_parent(&output->paths, output->target);
  return (output->temporary || take_temporary_name(output)) && !failed(output->context);
}

static bool put_in_place(Output *output) {
  if (!output->target) return true;
  if (rename(output->temporary, output->target) != 0)
    return fail_on_file(output->context, output->name, "write");
  output->temporary = NULL;
  folder_sync(output->folder);
  return true;
}

static bool close_output(Output *output) {
  if (output->temporary) unlink(output->temporary);
  if (output->owns_descriptor && output->descriptor >= 0) close(output->descriptor);
  if (output->target) signals_release(&output->signals);
  buffer_free(&output->pending);
  arena_free(&output->paths);
  return !failed(output->context);
}

bool output_finish(Output *output) {
  if (output_sync(output) && get_ready(output)) put_in_place(output);
  return close_output(output);
}

bool output_finish_both(Output *first, Output *second) {
  if (output_sync(first) && output_sync(second) && get_ready(first) && get_ready(second) &&
      put_in_place(first))
    put_in_place(second);
  close_output(first);
  return close_output(second);
}

bool output_save(Context *context, const char *path, Str bytes) {
  Output output;
  if (output_open(context, &output, path)) write_now(&output, bytes);
  return output_finish(&output);
}
