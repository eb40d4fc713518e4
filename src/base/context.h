// What every part of one engine shares: the allocator, the limits and the pending error.
//
// A function that fails records why with fail() and returns false or NULL. The first error stays
// until someone handles it, so a run of calls can be checked once, at its end, with failed().
#pragma once

#include "base/str.h"

#include <stdatomic.h>

typedef enum {
  STATUS_OK,
  STATUS_DECLINED,  // The step does not apply; a fallback may.
  STATUS_FAILED,    // A step or an edit is at fault.
  STATUS_USAGE,     // The caller asked for something that makes no sense.
  STATUS_BAD_INPUT, // A file is not what it should be.
  STATUS_IO,
  STATUS_NO_MEMORY,
  STATUS_LIMIT, // The time, memory or work limit.
  STATUS_CANCELLED,
} Status;

// Lua's allocator contract: frees when new_size is 0, and otherwise acts as realloc.
typedef void *(*AllocateFunction)(void *data, void *block, size_t old_size, size_t new_size);

enum { MESSAGE_CAPACITY = 4096 };

typedef struct Context {
  AllocateFunction allocate;
  void *allocator_data;
  size_t bytes_in_use;
  size_t byte_limit; // The most that bytes_in_use may reach; SIZE_MAX for no limit.

  double deadline; // On clock_seconds()'s scale; 0 for none.
  atomic_bool cancelled;
  unsigned ticks;

  struct Diagnostic *diagnostics; // The newest of those not yet delivered.
  bool refuses_warnings;

  Status status;
  char message[MESSAGE_CAPACITY];
} Context;

// A NULL `allocate` selects the C library's heap.
void context_init(Context *context, AllocateFunction allocate, void *allocator_data);

// Records an error unless one is pending. Returns false.
PRINTF_LIKE(3) bool fail(Context *context, Status status, const char *format, ...);
// Puts "<text>: " before the pending message. Returns false.
PRINTF_LIKE(2) bool fail_within(Context *context, const char *format, ...);

static inline bool failed(const Context *context) {
  return context->status != STATUS_OK;
}

static inline void clear_error(Context *context) {
  context->status = STATUS_OK;
  context->message[0] = '\0';
}

// For an attempt to read what may be malformed: clears an error about the data, but not one about
// memory, limits or cancellation. Returns whether no error is left.
static inline bool forgive_bad_data(Context *context) {
  if (context->status == STATUS_FAILED || context->status == STATUS_BAD_INPUT) clear_error(context);
  return !failed(context);
}

double clock_seconds(void);
// Fails when the deadline has passed or the host has cancelled.
bool check_interrupts(Context *context);

// For long loops: false after any error, and looks at the clock now and then.
static inline bool keep_going(Context *context) {
  return !failed(context) && (++context->ticks % 1024 != 0 || check_interrupts(context));
}

// The heap. Each records an error and returns NULL when it cannot allocate.
void *mem_alloc(Context *context, size_t size);
void *mem_zeroed(Context *context, size_t count, size_t item_size);
// Leaves `block` alone on failure.
void *mem_resize(Context *context, void *block, size_t size);
void mem_free(Context *context, void *block);

static inline bool mem_would_exceed_limit(const Context *context, size_t growth) {
  return context->bytes_in_use > context->byte_limit ||
         growth > context->byte_limit - context->bytes_in_use;
}

// The counted and limited hook itself, for Lua: it records no error, as Lua collects and retries.
static inline void *mem_resize_sized(Context *context, void *block, size_t old_size,
                                     size_t new_size) {
  if (new_size > old_size && mem_would_exceed_limit(context, new_size - old_size)) return NULL;
  void *resized = context->allocate(context->allocator_data, block, old_size, new_size);
  if (resized || new_size == 0) context->bytes_in_use += new_size - old_size;
  return resized;
}

// Records that `size` more bytes were refused, by the limit or by the allocator. Returns false.
bool fail_allocation(Context *context, size_t size);
