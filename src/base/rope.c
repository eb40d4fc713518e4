#include "base/rope.h"

void rope_borrow(Rope *rope, Str bytes) {
  if (bytes.size == 0) return;
  Str *last = rope->pieces.count ? &vec_last(&rope->pieces) : NULL;
  if (last && last->data && last->data + last->size == bytes.data)
    last->size += bytes.size;
  else if (!vec_push(rope->copies.context, &rope->pieces, bytes))
    return;
  rope->size += bytes.size;
}

void rope_copy(Rope *rope, Str bytes) {
  rope_borrow(rope, arena_copy(&rope->copies, bytes));
}

size_t rope_gap(Rope *rope) {
  size_t gap = rope->pieces.count;
  return vec_push(rope->copies.context, &rope->pieces, (Str){0}) ? gap : SIZE_MAX;
}

void rope_fill(Rope *rope, size_t gap, Str bytes) {
  if (gap == SIZE_MAX) return;
  rope->pieces.items[gap] = arena_copy(&rope->copies, bytes);
  rope->size += rope->pieces.items[gap].size;
}

void rope_flatten(const Rope *rope, char *destination) {
  for (size_t i = 0; i < rope->pieces.count; i++) {
    Str piece = rope->pieces.items[i];
    if (piece.size) memcpy(destination, piece.data, piece.size);
    destination += piece.size;
  }
}

void rope_free(Rope *rope) {
  vec_free(rope->copies.context, &rope->pieces);
  arena_free(&rope->copies);
  rope->size = 0;
}
