#include "base/rope.h"

enum { LARGEST_ROOM = 1 << 16 };

// Copies follow each other without padding, so that a run of them is one piece.
char *rope_extend(Rope *rope, size_t size) {
  if (size > rope->room_size || !rope->room) {
    size_t usual = rope->size < LARGEST_ROOM ? rope->size : LARGEST_ROOM;
    size_t room_size = size > usual ? size : usual;
    char *room = arena_alloc(&rope->copies, room_size);
    if (!room) return NULL;
    rope->room = room;
    rope->room_size = room_size;
  }
  char *start = rope->room;
  rope->room += size;
  rope->room_size -= size;
  rope_borrow(rope, (Str){start, size});
  return start;
}

void rope_copy(Rope *rope, Str bytes) {
  char *copy = bytes.size ? rope_extend(rope, bytes.size) : NULL;
  if (copy) memcpy(copy, bytes.data, bytes.size);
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
  *rope = rope_new(rope->copies.context);
}
