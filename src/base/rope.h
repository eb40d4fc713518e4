// Output as a list of pieces, so that untouched bytes and weights are written from where they lie.
// Start one with `Rope rope = rope_new(context)`. Errors are recorded as Buffer records them.
#pragma once

#include "base/arena.h"
#include "base/vec.h"

typedef struct {
  Arena copies;
  VEC(Str) pieces;
  size_t size;
  char *room; // For the next copies.
  size_t room_size;
} Rope;

static inline Rope rope_new(Context *context) {
  return (Rope){.copies = {.context = context}};
}

// `bytes` must outlive the rope.
static inline void rope_borrow(Rope *rope, Str bytes) {
  if (bytes.size == 0) return;
  Str *last = rope->pieces.count ? &vec_last(&rope->pieces) : NULL;
  if (last && last->data && last->data + last->size == bytes.data)
    last->size += bytes.size;
  else if (!vec_push(rope->copies.context, &rope->pieces, bytes))
    return;
  rope->size += bytes.size;
}

// Appends `size` bytes for the caller to write. NULL on failure.
char *rope_extend(Rope *rope, size_t size);
void rope_copy(Rope *rope, Str bytes);
// Leaves a gap for bytes that are known only later, and returns its position for rope_fill.
size_t rope_gap(Rope *rope);
void rope_fill(Rope *rope, size_t gap, Str bytes);
// Writes all rope->size bytes to `destination`.
void rope_flatten(const Rope *rope, char *destination);
void rope_free(Rope *rope);
