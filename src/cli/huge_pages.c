// The host of a virtual machine may take back the huge pages that are free, and is then some twenty
// times slower to supply one. Scattered small pages stay, so in that case they serve first.
#include "cli/huge_pages.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
  HUGE_PAGE = 2 << 20,
  SMALL_PAGE_STOCK = 32 << 20,
  SLOW_NANOSECONDS = 1200000, // Longer than the same memory takes in small pages.
  POPULATE_FOR_WRITING = 23, // Older headers lack MADV_POPULATE_WRITE, and older kernels refuse it.
};

static int64_t nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static bool first_is_slow(char *start, size_t size) {
  size_t offset = -(uintptr_t)start % HUGE_PAGE;
  if (offset + HUGE_PAGE > size) return false;
  int64_t before = nanoseconds();
  madvise(start + offset, 1, POPULATE_FOR_WRITING);
  return nanoseconds() - before > SLOW_NANOSECONDS;
}

void huge_pages_ask(char *start, size_t size, size_t expected_use) {
  static size_t used;
  static bool are_slow;
  used += expected_use;
  bool has_stock = used <= SMALL_PAGE_STOCK;
  if (has_stock && are_slow) return;

  size_t into_page = (uintptr_t)start % (size_t)sysconf(_SC_PAGESIZE);
  madvise(start - into_page, size + into_page, MADV_HUGEPAGE);
  are_slow = has_stock && first_is_slow(start, size);
  if (are_slow) madvise(start - into_page, size + into_page, MADV_NOHUGEPAGE);
}
