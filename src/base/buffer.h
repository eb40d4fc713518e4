// Bytes that grow at the end. Start one with `Buffer buffer = {.context = context}`.
// An append that runs out of memory records the error, so check failed() once after the last.
#pragma once

#include "base/vec.h"

typedef struct {
  Context *context;
  char *data;
  size_t size, capacity;
} Buffer;

static inline bool buffer_reserve(Buffer *buffer, size_t extra) {
  return buffer->capacity - buffer->size >= extra ||
         vec_grow(buffer->context, &buffer->data, &buffer->capacity, buffer->size + extra, 1);
}

static inline void buffer_append(Buffer *buffer, Str bytes) {
  if (bytes.size == 0 || !buffer_reserve(buffer, bytes.size)) return;
  // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): a buffer with room has data.
  memcpy(buffer->data + buffer->size, bytes.data, bytes.size);
  buffer->size += bytes.size;
}

static inline void buffer_push(Buffer *buffer, char byte) {
  if (buffer_reserve(buffer, 1)) buffer->data[buffer->size++] = byte;
}

static inline Str buffer_str(const Buffer *buffer) {
  return (Str){buffer->data, buffer->size};
}

// In decimal, and several times quicker than buffer_format.
void buffer_append_int(Buffer *buffer, int64_t number);
PRINTF_LIKE(2) void buffer_format(Buffer *buffer, const char *format, ...);
void buffer_free(Buffer *buffer);
