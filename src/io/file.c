#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <sys/mman.h>
#include <unistd.h>

// Reading is quicker than mapping below this size.
enum { SMALLEST_MAPPED_SIZE = 1 << 16, PIPE_READ_SIZE = 1 << 16 };

bool fail_on_file(Context *context, const char *path, const char *action) {
  int error = errno;
  locale_t english = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  fail(context, STATUS_IO, "%s: cannot %s: %s", path, action,
       english ? strerror_l(error, english) : "system error");
  if (english) freelocale(english);
  return false;
}

bool fail_too_large(Context *context, const char *name) {
  return fail(context, STATUS_BAD_INPUT,
              "%s: too large: a protobuf message must stay below 2 GiB, or TensorFlow cannot read "
              "it",
              name);
}

bool file_map(FileBytes *file, int descriptor, const struct stat *status) {
  size_t size = (size_t)status->st_size;
  void *mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (mapping == MAP_FAILED) return false;
  *file = (FileBytes){{mapping, size}, .is_mapped = true, status->st_dev, status->st_ino};
  return true;
}

void file_page_out(const FileBytes *file, Str part) {
  size_t offset = (uintptr_t)part.data - (uintptr_t)file->bytes.data;
  if (!file->is_mapped || part.size < SMALLEST_MAPPED_SIZE || offset >= file->bytes.size ||
      part.size > file->bytes.size - offset)
    return;
  size_t into_page = offset % (size_t)sysconf(_SC_PAGESIZE);
  madvise((void *)(part.data - into_page), part.size + into_page, MADV_DONTNEED);
}

int file_reopen(const FileBytes *file, const char *path) {
  int descriptor = file->is_mapped && path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
  if (descriptor < 0) return -1;
  struct stat status;
  if (fstat(descriptor, &status) == 0 && status.st_dev == file->device &&
      status.st_ino == file->inode)
    return descriptor;
  close(descriptor);
  return -1;
}

bool file_read_part(Context *context, int descriptor, const char *path, char *destination,
                    size_t size, uint64_t offset) {
  for (size_t done = 0; done < size;) {
    ssize_t count = pread(descriptor, destination + done, size - done, (off_t)(offset + done));
    if (count == 0) return fail(context, STATUS_IO, "%s: it shrank while it was read", path);
    if (count < 0 && errno != EINTR) return fail_on_file(context, path, "read");
    if (count > 0) done += (size_t)count;
  }
  return true;
}

static bool read_to_end(Buffer *buffer, int descriptor, const char *name) {
  while (check_interrupts(buffer->context)) {
    if (buffer->size == buffer->capacity && !buffer_reserve(buffer, PIPE_READ_SIZE)) return false;
    ssize_t count = read(descriptor, buffer->data + buffer->size, buffer->capacity - buffer->size);
    if (count == 0) return true;
    if (count < 0 && errno != EINTR) return fail_on_file(buffer->context, name, "read");
    if (count > 0) buffer->size += (size_t)count;
    if (buffer->size > FILE_MAX_SIZE) return fail_too_large(buffer->context, name);
  }
  return false;
}

static bool read_open_file(Context *context, FileBytes *file, int descriptor, const char *name,
                           bool map) {
  struct stat status;
  if (fstat(descriptor, &status) != 0) return fail_on_file(context, name, "read");
  size_t size = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
  if (size > FILE_MAX_SIZE) return fail_too_large(context, name);
  if (map && size >= SMALLEST_MAPPED_SIZE && lseek(descriptor, 0, SEEK_CUR) == 0 &&
      file_map(file, descriptor, &status))
    return true;

  // One spare byte lets the last read find the end without growing the buffer.
  Buffer buffer = {.context = context};
  if (buffer_reserve(&buffer, size + 1) && read_to_end(&buffer, descriptor, name))
    file->bytes = buffer_str(&buffer);
  else
    buffer_free(&buffer);
  return !failed(context);
}

bool file_read(Context *context, FileBytes *file, const char *path, bool map) {
  *file = (FileBytes){0};
  if (strcmp(path, "-") == 0)
    return read_open_file(context, file, STDIN_FILENO, "standard input", map);
  int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return fail_on_file(context, path, "open");
  bool is_read = read_open_file(context, file, descriptor, path, map);
  close(descriptor);
  return is_read;
}

void file_free(Context *context, FileBytes *file) {
  if (file->is_mapped)
    munmap((void *)file->bytes.data, file->bytes.size);
  else
    mem_free(context, (void *)file->bytes.data);
  *file = (FileBytes){0};
}
