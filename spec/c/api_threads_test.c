// Engines on separate threads, and cancelling from another. CI runs this under ThreadSanitizer.
#include "api_support.h"

#include <pthread.h>
#include <semaphore.h>

enum { THREADS = 4, ROUNDS = 5 };

typedef struct {
  graft_engine *engine;
  graft_buffer result;
  graft_status status;
  pthread_t thread;
} Worker;

static graft_status rewrite(Worker *worker) {
  graft_document *document;
  graft_status status = graft_load(&document, worker->engine, PIPELINE);
  if (status == GRAFT_OK) status = graft_run(document, "docs/examples/square.lua", NULL);
  if (status == GRAFT_OK)
    status = graft_run(document, "auto_shard", PARAMS("num_workers=3", "index=1"));
  graft_buffer_free(worker->engine, &worker->result);
  if (status == GRAFT_OK)
    status = graft_save_buffer(&worker->result, document, GRAFT_GRAPH_DEF_TEXT);
  graft_document_free(document);
  return status;
}

static void *work(void *data) {
  Worker *worker = data;
  worker->status = graft_engine_new(&worker->engine, 0);
  for (int i = 0; worker->status == GRAFT_OK && i < ROUNDS; i++) worker->status = rewrite(worker);
  return NULL;
}

static void engines_share_nothing(void) {
  Worker workers[THREADS] = {0};
  for (int i = 0; i < THREADS; i++)
    CHECK(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
  for (int i = 0; i < THREADS; i++) {
    pthread_join(workers[i].thread, NULL);
    CHECK(workers[i].status == GRAFT_OK && same_bytes(workers[i].result, workers[0].result));
  }
  CHECK(workers[0].result.data &&
        memmem(workers[0].result.data, workers[0].result.size, "graft:shard", 11));
  for (int i = 0; i < THREADS; i++) {
    graft_buffer_free(workers[i].engine, &workers[i].result);
    graft_engine_free(workers[i].engine);
  }
}

static sem_t started;

static int announce(struct lua_State *state) {
  (void)state;
  sem_post(&started);
  return 0;
}

static void *cancel_once_started(void *engine) {
  sem_wait(&started);
  graft_cancel(engine);
  return NULL;
}

static void another_thread_cancels(graft_engine *engine, graft_document *document) {
  pthread_t thread;
  sem_init(&started, 0, 0);
  CHECK(graft_register_function(engine, "announce", announce, NULL) == GRAFT_OK);
  CHECK(pthread_create(&thread, NULL, cancel_once_started, engine) == 0);
  CHECK(run_lua(document,
                "return function(graph) graph:node('a').name = 'b' "
                "require('graft').host.announce() while true do end end") == GRAFT_CANCELLED);
  sem_post(&started);
  pthread_join(thread, NULL);
  CHECK(node_named(document, "a") && run_lua(document, "return {}") == GRAFT_OK);
}

int main(void) {
  engines_share_nothing();
  with_negations(0, another_thread_cancels);
  return check_summary();
}
