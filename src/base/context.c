#include "base/context.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// Precedes each block, so that callers need not remember sizes.
typedef struct {
  _Alignas(16) size_t size;
} BlockHeader;

static void *allocate_from_heap(void *data, void *block, size_t old_size, size_t new_size) {
  (void)data;
  (void)old_size;
  if (new_size) return block ? realloc(block, new_size) : malloc(new_size);
  free(block);
  return NULL;
}

void context_init(Context *context, AllocateFunction allocate, void *allocator_data) {
  *context = (Context){.allocate = allocate ? allocate : allocate_from_heap,
                       .allocator_data = allocator_data,
                       .byte_limit = SIZE_MAX};
}

bool fail(Context *context, Status status, const char *format, ...) {
  if (failed(context)) return false;
  context->status = status;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(context->message, sizeof context->message, format, arguments);
  va_end(arguments);
  return false;
}

bool fail_within(Context *context, const char *format, ...) {
  char place[MESSAGE_CAPACITY / 2];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(place, sizeof place, format, arguments);
  va_end(arguments);

  size_t shift = strlen(place) + 2;
  size_t kept = strnlen(context->message, MESSAGE_CAPACITY - shift - 1);
  memmove(context->message + shift, context->message, kept);
  context->message[shift + kept] = '\0';
  memcpy(context->message, place, shift - 2);
  context->message[shift - 2] = ':';
  context->message[shift - 1] = ' ';
  return false;
}

double clock_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

bool check_interrupts(Context *context) {
  if (atomic_load(&context->cancelled)) return fail(context, STATUS_CANCELLED, "cancelled");
  if (context->deadline > 0 && clock_seconds() > context->deadline)
    return fail(context, STATUS_LIMIT, "the time limit was reached");
  return true;
}

bool fail_allocation(Context *context, size_t size) {
  if (context->byte_limit != SIZE_MAX && mem_would_exceed_limit(context, size))
    return fail(context, STATUS_LIMIT, "the memory limit was reached");
  return fail(context, STATUS_NO_MEMORY, "out of memory");
}

void *mem_resize(Context *context, void *block, size_t size) {
  BlockHeader *header = block ? (BlockHeader *)block - 1 : NULL;
  size_t total = size + sizeof *header;
  header = size < PTRDIFF_MAX / 2
               ? mem_resize_sized(context, header, header ? header->size : 0, total)
               : NULL;
  if (!header) {
    fail_allocation(context, total < size ? size : total);
    return NULL;
  }
  header->size = total;
  return header + 1;
}

void *mem_alloc(Context *context, size_t size) {
  return mem_resize(context, NULL, size);
}

void *mem_zeroed(Context *context, size_t count, size_t item_size) {
  size_t size;
  if (__builtin_mul_overflow(count, item_size, &size)) size = SIZE_MAX;
  void *block = mem_alloc(context, size);
  return block ? memset(block, 0, size) : NULL;
}

void mem_free(Context *context, void *block) {
  if (!block) return;
  BlockHeader *header = (BlockHeader *)block - 1;
  mem_resize_sized(context, header, header->size, 0);
}
