#include "cli/heap.h"

#include "cli/command.h"
#include "cli/terminal.h"

#include <mimalloc.h>
#include <stdarg.h>
#include <stdlib.h>

#ifndef GRAFT_SANITIZED
// A large graph touches fresh memory faster than the kernel hands it out in 4 KiB pages.
static void ask_for_huge_pages(void) {
  mi_option_enable(mi_option_large_os_pages);
}

// By the time of main, the libraries' constructors have made mimalloc map its first 32 MiB.
__attribute__((section(".preinit_array"),
               used)) static void (*const first)(void) = ask_for_huge_pages;
#endif

static void *or_exit(void *block) {
  if (block) return block;
  print_error("out of memory");
  exit(EXIT_NEGATIVE);
}

void *heap_array(size_t count, size_t item_size) {
  return or_exit(calloc(count ? count : 1, item_size));
}

char *heap_format(const char *format, ...) {
  char *text;
  va_list arguments;
  va_start(arguments, format);
  int length = vasprintf(&text, format, arguments);
  va_end(arguments);
  return or_exit(length < 0 ? NULL : text);
}
