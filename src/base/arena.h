// Memory that is freed all at once. Start one with `Arena arena = {.context = context}`.
#pragma once

#include "base/context.h"

typedef struct ArenaBlock ArenaBlock;

typedef struct {
  Context *context;
  ArenaBlock *blocks;
  char *free_start;
  size_t free_size; // A multiple of ARENA_ALIGNMENT.
  size_t block_size;
} Arena;

enum { ARENA_ALIGNMENT = 8 };

// The slow path of arena_alloc.
void *arena_alloc_at_end(Arena *arena, size_t size);

// Not cleared.
static inline void *arena_alloc(Arena *arena, size_t size) {
  if (size >= arena->free_size) return arena_alloc_at_end(arena, size);
  size = (size + ARENA_ALIGNMENT - 1) / ARENA_ALIGNMENT * ARENA_ALIGNMENT;
  void *block = arena->free_start;
  arena->free_start += size;
  arena->free_size -= size;
  return block;
}

static inline void *arena_zeroed(Arena *arena, size_t count, size_t item_size) {
  size_t size;
  if (__builtin_mul_overflow(count, item_size, &size)) size = SIZE_MAX;
  void *block = arena_alloc(arena, size);
  return block ? memset(block, 0, size) : NULL;
}

#define ARENA_NEW(arena, Type, count) ((Type *)arena_zeroed(arena, count, sizeof(Type)))

// Both end the copy with a NUL, and return a Str without data on failure.
Str arena_copy(Arena *arena, Str text);
PRINTF_LIKE(2) Str arena_format(Arena *arena, const char *format, ...);

// Hands an allocation to another arena. False, with no change, for one that is small or shares its
// block.
bool arena_move(Arena *to, Arena *from, const void *allocation, size_t size);

// Frees everything but the newest block, for scratch space that a loop uses again and again.
void arena_reset(Arena *arena);
void arena_free(Arena *arena);
