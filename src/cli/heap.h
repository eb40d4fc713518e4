// The command's memory.
#pragma once

#include <stddef.h>

// The engine's allocator: the C library's heap, backed by huge pages where the system has them.
void *heap_allocate(void *data, void *block, size_t old_size, size_t new_size);
void heap_prepare(void);

// For the command's own small needs, to release with free. They end the process when memory is out.
void *heap_array(size_t count, size_t item_size);
__attribute__((format(printf, 1, 2))) char *heap_format(const char *format, ...);
