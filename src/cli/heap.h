// The command's memory. It links mimalloc in place of the C library's malloc.
#pragma once

#include <stddef.h>

// For the command's own small needs, to release with free. They end the process when memory is out.
void *heap_array(size_t count, size_t item_size);
__attribute__((format(printf, 1, 2))) char *heap_format(const char *format, ...);
