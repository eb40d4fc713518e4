// `warm IN` shards a pipeline 100,000 times in one engine, buffer to buffer. It prints the
// microseconds of one run, and the kilobytes by which the process grew after the first thousand.
#include "graft.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

enum { WARM_UP_RUNS = 1000, RUNS = 100000 };

static void require(graft_engine *engine, graft_status status) {
  if (status == GRAFT_OK) return;
  fprintf(stderr, "%s\n", engine ? graft_error(engine) : "out of memory");
  exit(1);
}

static void shard(graft_engine *engine, graft_buffer input, int runs) {
  const char *params[] = {"num_workers=4", "index=1", NULL};
  for (int i = 0; i < runs; i++) {
    graft_document *document;
    graft_buffer output;
    require(engine, graft_load_buffer(&document, engine, input.data, input.size, NULL));
    require(engine, graft_run(document, "auto_shard", params));
    require(engine, graft_save_buffer(&output, document, GRAFT_GRAPH_DEF));
    graft_buffer_free(engine, &output);
    graft_document_free(document);
  }
}

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static long peak_kilobytes(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

int main(int count, char **words) {
  if (count != 2) return 2;
  graft_engine *engine;
  graft_document *document;
  graft_buffer input;
  require(NULL, graft_engine_new(&engine, 0));
  require(engine, graft_load(&document, engine, words[1]));
  require(engine, graft_save_buffer(&input, document, GRAFT_GRAPH_DEF));
  graft_document_free(document);

  shard(engine, input, WARM_UP_RUNS);
  long warm_size = peak_kilobytes();
  double start = microseconds();
  shard(engine, input, RUNS);
  printf("%.1f %ld\n", (microseconds() - start) / RUNS, peak_kilobytes() - warm_size);
  graft_buffer_free(engine, &input);
  graft_engine_free(engine);
  return 0;
}
