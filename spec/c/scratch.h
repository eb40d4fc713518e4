// For tests that touch files: a folder of their own to work in, and short ways to fill and read it.
#pragma once

#include "check.h"
#include "io/file.h"
#include "io/folder.h"

#include <stdlib.h>
#include <unistd.h>

static Context context;
static char scratch_path[] = "/tmp/graft-test-XXXXXX";

// Makes the folder and moves into it.
static inline void enter_scratch(void) {
  context_init(&context, NULL, NULL);
  if (!mkdtemp(scratch_path) || chdir(scratch_path) != 0) abort();
}

static inline int leave_scratch(void) {
  folder_remove(scratch_path);
  CHECK(context.bytes_in_use == 0);
  return check_summary();
}

static inline void put_file(const char *path, Str bytes) {
  FILE *file = fopen(path, "wb");
  if (!file || fwrite(bytes.data, 1, bytes.size, file) != bytes.size || fclose(file) != 0) abort();
}

static inline bool file_holds(const char *path, Str bytes) {
  Context reading;
  context_init(&reading, NULL, NULL);
  FileBytes file;
  bool holds = file_read(&reading, &file, path, false) && str_equal(file.bytes, bytes);
  file_free(&reading, &file);
  return holds;
}

// Whether the pending error says `part`. Clears it.
static inline bool error_says(const char *part) {
  bool says = failed(&context) && strstr(context.message, part);
  if (!says) fprintf(stderr, "wanted '%s', but the error is '%s'\n", part, context.message);
  clear_error(&context);
  return says;
}

static inline void *allocate_until_spent(void *data, void *block, size_t old_size, size_t size) {
  (void)old_size;
  if (size) return (*(long *)data)-- == 0 ? NULL : realloc(block, size);
  free(block);
  return NULL;
}

// Runs `work` with its first allocation failing, then its second, and so on until none does.
static inline void check_each_allocation(bool (*work)(Context *)) {
  for (long allowed = 0, left = -1; left < 0; allowed++) {
    left = allowed;
    Context starved;
    context_init(&starved, allocate_until_spent, &left);
    bool is_done = work(&starved);
    CHECK(is_done == (left >= 0));
    CHECK(starved.status == (is_done ? STATUS_OK : STATUS_NO_MEMORY));
    CHECK(starved.bytes_in_use == 0);
  }
}
