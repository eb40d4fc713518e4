#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>

enum { FIRST_BLOCK_SIZE = 4096, LARGEST_BLOCK_SIZE = 8 << 20 };
enum { HEADERS_SIZE = 64 }; // Left out of a block, so that it spills into no further page.

// Under a sanitizer each request gets a block of its own, so that an overrun shows, and a test can
// make any one of them fail.
#ifdef GRAFT_SANITIZED
enum { SHARES_BLOCKS = false };
#else
enum { SHARES_BLOCKS = true };
#endif

struct ArenaBlock {
  ArenaBlock *next;
  size_t size;
  char bytes[];
};

static void *alloc_in_new_block(Arena *arena, size_t size) {
  if (arena->block_size < LARGEST_BLOCK_SIZE)
    arena->block_size = arena->block_size ? arena->block_size * 2 : FIRST_BLOCK_SIZE;
  bool stands_alone = !SHARES_BLOCKS || size > arena->block_size / 4;
  size_t capacity = stands_alone ? size : arena->block_size - HEADERS_SIZE;
  ArenaBlock *block = mem_alloc(arena->context, sizeof *block + capacity);
  if (!block) return NULL;
  block->size = capacity;

  // A large request must not cost the room that is left in the newest block.
  ArenaBlock **link = stands_alone && arena->blocks ? &arena->blocks->next : &arena->blocks;
  block->next = *link;
  *link = block;
  if (block == arena->blocks) {
    arena->free_start = block->bytes + size;
    arena->free_size = capacity - size;
  }
  return block->bytes;
}

void *arena_alloc_at_end(Arena *arena, size_t size) {
  if (size > PTRDIFF_MAX / 2) {
    fail_allocation(arena->context, size);
    return NULL;
  }
  size = (size + ARENA_ALIGNMENT - 1) / ARENA_ALIGNMENT * ARENA_ALIGNMENT;
  if (size > arena->free_size || !arena->blocks) return alloc_in_new_block(arena, size);
  void *result = arena->free_start;
  arena->free_start += size;
  arena->free_size -= size;
  return result;
}

Str arena_copy(Arena *arena, Str text) {
  char *copy = arena_alloc(arena, text.size + 1);
  if (!copy) return (Str){0};
  if (text.size) memcpy(copy, text.data, text.size);
  copy[text.size] = '\0';
  return (Str){copy, text.size};
}

Str arena_format(Arena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  char *text = arena_alloc(arena, size + 1);
  if (!text) return (Str){0};
  va_start(arguments, format);
  vsnprintf(text, size + 1, format, arguments);
  va_end(arguments);
  return (Str){text, size};
}

bool arena_move(Arena *to, Arena *from, const void *allocation, size_t size) {
  if (size <= FIRST_BLOCK_SIZE) return false;
  ArenaBlock **link = &from->blocks;
  while (*link && (*link)->bytes != allocation) link = &(*link)->next;
  ArenaBlock *block = *link;
  if (!block || block->size - size >= ARENA_ALIGNMENT) return false;
  *link = block->next;
  link = to->blocks ? &to->blocks->next : &to->blocks;
  block->next = *link;
  *link = block;
  return true;
}

static void free_blocks(Context *context, ArenaBlock *block) {
  while (block) {
    ArenaBlock *next = block->next;
    mem_free(context, block);
    block = next;
  }
}

void arena_reset(Arena *arena) {
  ArenaBlock *newest = arena->blocks;
  if (!newest) return;
  free_blocks(arena->context, newest->next);
  newest->next = NULL;
  arena->free_start = newest->bytes;
  arena->free_size = newest->size;
}

void arena_free(Arena *arena) {
  free_blocks(arena->context, arena->blocks);
  *arena = (Arena){.context = arena->context};
}
