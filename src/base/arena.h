// Memory that is freed all at once. Start one with `Arena arena = {.context = context}`.
#pragma once

#include "base/context.h"

typedef struct ArenaBlock ArenaBlock;

typedef struct {
  Context *context;
  ArenaBlock *blocks;
  char *free_start;
  size_t free_size;
  size_t block_size;
} Arena;

// Aligned to 8 bytes and not cleared.
void *arena_alloc(Arena *arena, size_t size);
void *arena_zeroed(Arena *arena, size_t count, size_t item_size);
#define ARENA_NEW(arena, Type, count) ((Type *)arena_zeroed(arena, count, sizeof(Type)))

// Both end the copy with a NUL, and return a Str without data on failure.
Str arena_copy(Arena *arena, Str text);
PRINTF_LIKE(2) Str arena_format(Arena *arena, const char *format, ...);

// Frees everything but the newest block, for scratch space that a loop uses again and again.
void arena_reset(Arena *arena);
void arena_free(Arena *arena);
