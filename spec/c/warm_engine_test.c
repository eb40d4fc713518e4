// An engine that a host keeps: it survives runaway rules, and does not grow.
#include "check.h"
#include "graft.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { WARM_UP_RUNS = 1000, MEASURED_RUNS = 2000, STACK_SIZE = 4 << 20 };

typedef struct {
  size_t in_use, peak;
  graft_engine *engine;
  graft_document *document;
} Host;

static void *allocate(void *data, void *block, size_t old_size, size_t new_size) {
  Host *host = data;
  void *resized = NULL;
  if (new_size)
    resized = realloc(block, new_size);
  else
    free(block);
  if (resized || !new_size) host->in_use += new_size - old_size;
  if (host->in_use > host->peak) host->peak = host->in_use;
  return resized;
}

static graft_status run_text(const Host *host, const char *text) {
  graft_plan *plan;
  graft_step step = {"rules.lua", {text, strlen(text)}};
  graft_status status = graft_plan_new(&plan, host->engine, &step, 1, NULL);
  if (plan) status = graft_plan_run(plan, host->document, 0);
  graft_plan_free(plan);
  return status;
}

static bool has_said(const Host *host, const char *text) {
  return strstr(graft_error(host->engine), text) != NULL;
}

static void test_the_time_limit_ends_one_run(Host *host) {
  graft_set_time_limit(host->engine, 0.02);
  CHECK(run_text(host,
                 "return function(graph) graph:node('dataset').device = '/cpu:0' "
                 "while true do pcall(function() while true do end end) end end") == GRAFT_LIMIT);
  graft_set_time_limit(host->engine, 0);
  CHECK(run_text(host, "return function(graph) assert(graph:node('dataset').device == '') end") ==
        GRAFT_OK);
}

static void test_the_memory_limit_holds_and_gives_memory_back(Host *host) {
  size_t before = host->peak = host->in_use, limit = 8 << 20;
  graft_set_memory_limit(host->engine, limit);
  CHECK(run_text(host, "return function() local all = {} "
                       "for i = 1, 1e9 do all[i] = ('x'):rep(1000) .. i end end") == GRAFT_LIMIT);
  CHECK(host->peak > limit / 2 && host->peak <= before + limit + (64 << 10));
  CHECK(host->in_use < before + (64 << 10));
  CHECK(run_text(host, "return {}") == GRAFT_OK);
}

static void test_handles_do_not_outlast_their_run(Host *host) {
  const char *hoarder = "local kept return function(graph) "
                        "if kept then return kept.name end kept = graph:node 'dataset' end";
  CHECK(run_text(host, hoarder) == GRAFT_OK);
  CHECK(run_text(host, hoarder) == GRAFT_FAILED && has_said(host, "no longer open"));
}

static void *recurse(void *data) {
  static const char *const texts[] = {
      "local function f(graph) graph:run(f) end return f",
      "local function f() string.gsub('x', '.', f) end return f",
      "local function f() coroutine.wrap(f)() end return f",
      "local function f() xpcall(f, f) end return function() pcall(f) error 'overflow' end",
  };
  // The last makes an error in the handler of each error, for as long as it may.
  graft_set_time_limit(((Host *)data)->engine, 0.5);
  for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) CHECK(run_text(data, texts[i]));
  graft_set_time_limit(((Host *)data)->engine, 0);
  return NULL;
}

static void test_recursion_fits_a_small_stack(Host *host) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_SIZE);
  if (CHECK(pthread_create(&thread, &attributes, recurse, host) == 0)) pthread_join(thread, NULL);
  pthread_attr_destroy(&attributes);
}

// Returns the most memory that the engine held.
static size_t shard_again_and_again(Host *host, graft_buffer input, int count) {
  static const char *const params[] = {"num_workers=3", "index=1", NULL};
  int failures = 0;
  host->peak = host->in_use;
  for (int i = 0; i < count; i++) {
    graft_document *document;
    graft_buffer output = {0};
    failures += graft_load_borrowed(&document, host->engine, input.data, input.size, NULL) ||
                graft_run(document, "auto_shard", params) ||
                graft_save_buffer(&output, document, GRAFT_GRAPH_DEF) || output.size <= input.size;
    graft_buffer_free(host->engine, &output);
    graft_document_free(document);
  }
  CHECK(failures == 0);
  return host->peak;
}

static void test_runs_do_not_add_up(Host *host) {
  graft_buffer input;
  CHECK(graft_save_buffer(&input, host->document, GRAFT_GRAPH_DEF) == GRAFT_OK);
  size_t early_peak = shard_again_and_again(host, input, WARM_UP_RUNS);
  CHECK(shard_again_and_again(host, input, MEASURED_RUNS) < early_peak + (size_t)8 * MEASURED_RUNS);
  graft_buffer_free(host->engine, &input);
}

int main(void) {
  Host host = {0};
  if (!CHECK(graft_engine_new_with_allocator(&host.engine, 0, allocate, &host) == GRAFT_OK) ||
      !CHECK(graft_load(&host.document, host.engine, "docs/examples/pipeline.pb") == GRAFT_OK))
    return check_summary();
  test_runs_do_not_add_up(&host);
  test_the_time_limit_ends_one_run(&host);
  test_the_memory_limit_holds_and_gives_memory_back(&host);
  test_handles_do_not_outlast_their_run(&host);
  test_recursion_fits_a_small_stack(&host);
  graft_document_free(host.document);
  graft_engine_free(host.engine);
  CHECK(host.in_use == 0);
  return check_summary();
}
