// Output as a list of pieces, so that untouched bytes and weights are written from where they lie.
// Start one with `Rope rope = rope_new(context)`. Errors are recorded as Buffer records them.
#pragma once

#include "base/arena.h"
#include "base/vec.h"

typedef struct {
  Arena copies;
  VEC(Str) pieces;
  size_t size;
} Rope;

static inline Rope rope_new(Context *context) {
  return (Rope){.copies = {.context = context}};
}

// `bytes` must outlive the rope.
void rope_borrow(Rope *rope, Str bytes);
void rope_copy(Rope *rope, Str bytes);
// Leaves a gap for bytes that are known only later, and returns its position for rope_fill.
size_t rope_gap(Rope *rope);
void rope_fill(Rope *rope, size_t gap, Str bytes);
// Writes all rope->size bytes to `destination`.
void rope_flatten(const Rope *rope, char *destination);
void rope_free(Rope *rope);
