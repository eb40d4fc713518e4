#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

enum { USUAL_TEXT_SIZE = 128 };

void buffer_append_int(Buffer *buffer, int64_t number) {
  char digits[sizeof "-9223372036854775808"];
  size_t start = sizeof digits;
  uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
  do digits[--start] = (char)('0' + rest % 10);
  while (rest /= 10);
  if (number < 0) digits[--start] = '-';
  buffer_append(buffer, (Str){digits + start, sizeof digits - start});
}

void buffer_format(Buffer *buffer, const char *format, ...) {
  size_t size = USUAL_TEXT_SIZE;
  while (buffer_reserve(buffer, size + 1)) {
    size_t room = buffer->capacity - buffer->size;
    va_list arguments;
    va_start(arguments, format);
    size = (size_t)vsnprintf(buffer->data + buffer->size, room, format, arguments);
    va_end(arguments);
    if (size < room) {
      buffer->size += size;
      return;
    }
  }
}

void buffer_free(Buffer *buffer) {
  mem_free(buffer->context, buffer->data);
  *buffer = (Buffer){.context = buffer->context};
}
