#include "cli/huge_pages.h"

#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
  HUGE_PAGE = 2 << 20,
  MOST_FETCHED = 16 * HUGE_PAGE, // Some go unused, so this bounds the waste.
  POPULATE_FOR_WRITING = 23, // Older headers lack MADV_POPULATE_WRITE, and older kernels refuse it.
};

typedef struct {
  char *start;
  size_t size;
} Range;

// It changes no byte, so it does no harm if the memory has been freed in the meantime.
static void *fetch(void *data) {
  const Range *range = data;
  for (size_t done = 0; done < range->size; done += HUGE_PAGE)
    if (madvise(range->start + done, 1, POPULATE_FOR_WRITING) != 0) break;
  return NULL;
}

// Clearing a page takes long, and in a virtual machine its host may first have to find it.
static void fetch_in_background(Range range) {
  static Range ranges[MOST_FETCHED / HUGE_PAGE];
  static size_t count, fetched;
  if (range.size == 0 || range.size > MOST_FETCHED - fetched) return;
  fetched += range.size;
  ranges[count] = range;

  // Signals are the main thread's to take or to hold back.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread;
  if (pthread_create(&thread, NULL, fetch, &ranges[count++]) == 0) pthread_detach(thread);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void huge_pages_ask(char *start, size_t size, size_t expected_use) {
  size_t into_page = (uintptr_t)start % (size_t)sysconf(_SC_PAGESIZE);
  if (madvise(start - into_page, size + into_page, MADV_HUGEPAGE) != 0) return;
  // The caller is about to touch the first one itself.
  size_t skipped = HUGE_PAGE - (uintptr_t)start % HUGE_PAGE;
  if (expected_use <= skipped) return;
  size_t page_count = (expected_use - skipped + HUGE_PAGE - 1) / HUGE_PAGE;
  fetch_in_background((Range){start + skipped, page_count * HUGE_PAGE});
}
