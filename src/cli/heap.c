// The allocator of the command, which calls it from one thread and may tune the whole process.
#include "cli/heap.h"

#include "cli/command.h"
#include "cli/huge_pages.h"
#include "cli/terminal.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SMALL = 256, GRAIN = 8, SPARE_COUNT = 8191 };

#ifdef GRAFT_SANITIZED
enum { IS_TUNED = false }; // Spares and mappings would hide faults from the sanitizer.
#else
enum { IS_TUNED = true };
#endif

enum { MIB = 1 << 20, HEAP_STEP = 64 * MIB, LARGE = MIB / 2, MAPPED_FROM = 3 * MIB };

static char *heap_start, *advised_end;

void heap_prepare(void) {
#ifdef __GLIBC__
  // The heap grows in large steps, so that advice comes before the first touch.
  mallopt(M_TOP_PAD, HEAP_STEP);
  mallopt(M_TRIM_THRESHOLD, 2 * HEAP_STEP);
  mallopt(M_MMAP_THRESHOLD, MAPPED_FROM);
#endif
  heap_start = advised_end = sbrk(0);
}

// A small job does without huge pages, as it would not fill one.
static void *resize_in_heap(void *block, size_t size) {
  char *resized = realloc(block, size);
  char *end = sbrk(0);
  if (!resized || end <= advised_end) return resized;
  bool has_outgrown_a_step = end - heap_start > HEAP_STEP + 2 * MAPPED_FROM;
  if (size < LARGE && !has_outgrown_a_step) return resized;
  char *start = resized > advised_end && resized < end ? resized : advised_end;
  huge_pages_ask(start, (size_t)(end - start), has_outgrown_a_step ? 0 : size + MAPPED_FROM);
  advised_end = end;
  return resized;
}

// A very large block has pages of its own, so that it grows without leaving a copy behind.
static bool is_mapped(size_t size) {
  return IS_TUNED && size >= MAPPED_FROM;
}

static void *resize_mapped(void *block, size_t old_size, size_t new_size) {
  void *mapping =
      block ? mremap(block, old_size, new_size, MREMAP_MAYMOVE)
            : mmap(NULL, new_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return NULL;
  huge_pages_ask(mapping, new_size, old_size ? 0 : new_size);
  return mapping;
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

__attribute__((noinline)) static void *release(void *block, size_t size) {
  if (is_mapped(size))
    munmap(block, size);
  else
    free(block);
  return NULL;
}

__attribute__((noinline)) static void *resize(void *block, size_t old_size, size_t new_size) {
  bool must_move = block && is_mapped(old_size) != is_mapped(new_size);
  void *kept = must_move ? NULL : block, *resized;
  if (is_mapped(new_size))
    resized = resize_mapped(kept, old_size, new_size);
  else if (IS_TUNED && new_size <= SMALL)
    resized = realloc(kept, (new_size + GRAIN - 1) / GRAIN * GRAIN);
  else
    resized = resize_in_heap(kept, new_size);
  if (!must_move || !resized) return resized;
  memcpy(resized, block, old_size < new_size ? old_size : new_size);
  release(block, old_size);
  return resized;
}

void *heap_allocate(void *data, void *block, size_t old_size, size_t new_size) {
  (void)data;
  if (new_size == 0) {
    Spares *spares = IS_TUNED && block && old_size <= SMALL ? spares_for(old_size) : NULL;
    if (!spares || spares->count == SPARE_COUNT) return release(block, old_size);
    spares->blocks[spares->count++] = block;
    return NULL;
  }
  Spares *spares = !block && new_size <= SMALL ? spares_for(new_size) : NULL;
  if (spares && spares->count) return spares->blocks[--spares->count];
  return resize(block, old_size, new_size);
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
