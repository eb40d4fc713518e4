// The allocator of the command, which has one thread and may tune the whole process.
#include "cli/heap.h"

#include "cli/command.h"
#include "cli/terminal.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SMALL = 256, GRAIN = 8, SPARE_COUNT = 2048 };

#ifdef GRAFT_SANITIZED
enum { KEEPS_SPARES = false }; // They would hide a use after free.
#else
enum { KEEPS_SPARES = true };
#endif

enum { MIB = 1 << 20, HEAP_STEP = 64 * MIB, MAPPED_FROM = 2 * MIB };

static char *advised_end;

// A large graph touches fresh memory faster than the kernel hands it out in 4 KiB pages.
static void ask_for_huge_pages(char *start, size_t size) {
  size_t offset = (uintptr_t)start % (size_t)sysconf(_SC_PAGESIZE);
  madvise(start - offset, size + offset, MADV_HUGEPAGE);
}

void heap_prepare(void) {
#ifdef __GLIBC__
  // The heap grows in large steps, so that advice comes before the first touch.
  mallopt(M_TOP_PAD, HEAP_STEP);
  mallopt(M_TRIM_THRESHOLD, 2 * HEAP_STEP);
  mallopt(M_MMAP_THRESHOLD, MAPPED_FROM);
#endif
  advised_end = sbrk(0);
}

static void *resize_large(void *block, size_t size) {
  char *resized = realloc(block, size);
  if (resized && size >= MAPPED_FROM) ask_for_huge_pages(resized, malloc_usable_size(resized));
  char *end = sbrk(0);
  if (end > advised_end) ask_for_huge_pages(advised_end, (size_t)(end - advised_end));
  advised_end = end;
  return resized;
}

// Lua's collector frees small blocks in bursts that overflow malloc's caches, so some wait here.
typedef struct {
  void *blocks[SPARE_COUNT];
  size_t count;
} Spares;

static Spares *spares_for(size_t size) {
  static Spares spares[SMALL / GRAIN];
  return &spares[(size - 1) / GRAIN];
}

void *heap_allocate(void *data, void *block, size_t old_size, size_t new_size) {
  (void)data;
  if (new_size > (KEEPS_SPARES ? SMALL : 0)) return resize_large(block, new_size);
  if (new_size) {
    Spares *spares = spares_for(new_size);
    if (!block && spares->count) return spares->blocks[--spares->count];
    return realloc(block, (new_size + GRAIN - 1) / GRAIN * GRAIN);
  }
  Spares *spares = KEEPS_SPARES && block && old_size <= SMALL ? spares_for(old_size) : NULL;
  if (spares && spares->count < SPARE_COUNT)
    spares->blocks[spares->count++] = block;
  else
    free(block);
  return NULL;
}

static void *or_exit(void *block) {
  if (block) return block;
  print_error("out of memory");
  exit(EXIT_NEGATIVE);
}

void *heap_array(size_t count, size_t item_size) {
  return or_exit(calloc(count ? count : 1, item_size));
}

char *heap_format(const char *format, ...) {
  char *text;
  va_list arguments;
  va_start(arguments, format);
  int length = vasprintf(&text, format, arguments);
  va_end(arguments);
  return or_exit(length < 0 ? NULL : text);
}
