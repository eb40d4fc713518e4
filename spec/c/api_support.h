// What the tests of graft.h share.
#pragma once

#include "check.h"
#include "graft.h"

#include <string.h>

#define PIPELINE "docs/examples/pipeline.pb"
#define PARAMS(...) ((const char *const[]){__VA_ARGS__, NULL})

// y = -(-x)
static const char negations[] =
    "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } }"
    "  attr { key: 'shape' value { shape { dim { size: 2 } dim { size: -1 } } } } }"
    "node { name: 'a' op: 'Neg' input: 'x' attr { key: 'T' value { type: DT_FLOAT } } }"
    "node { name: 'y' op: 'Neg' input: 'a' attr { key: 'T' value { type: DT_FLOAT } } }";

static inline graft_status load_negations(graft_document **document, graft_engine *engine) {
  return graft_load_buffer(document, engine, negations, sizeof negations - 1, "negations");
}

static inline graft_body *main_body(graft_document *document) {
  return graft_graph_main(graft_document_graph(document, 0));
}

static inline graft_node *node_named(graft_document *document, const char *name) {
  return graft_body_node(main_body(document), name);
}

static inline bool text_is(graft_str text, const char *wanted) {
  return text.size == strlen(wanted) && memcmp(text.data, wanted, text.size) == 0;
}

static inline bool error_holds(const graft_engine *engine, const char *part) {
  if (strstr(graft_error(engine), part)) return true;
  fprintf(stderr, "the error is: %s\n", graft_error(engine));
  return false;
}

static inline bool same_bytes(graft_buffer a, graft_buffer b) {
  return a.data && b.data && a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static inline graft_status run_lua(graft_document *document, const char *source) {
  graft_engine *engine = graft_graph_engine(graft_document_graph(document, 0));
  graft_step step = {"test.lua", {source, strlen(source)}};
  graft_plan *plan;
  graft_status status = graft_plan_new(&plan, engine, &step, 1, NULL);
  if (status == GRAFT_OK) status = graft_plan_run(plan, document, 0);
  graft_plan_free(plan);
  return status;
}

// Runs a test on a fresh engine and a fresh copy of `negations`.
static inline void with_negations(unsigned flags, void (*test)(graft_engine *, graft_document *)) {
  graft_engine *engine;
  graft_document *document = NULL;
  if (CHECK(graft_engine_new(&engine, flags) == GRAFT_OK) &&
      CHECK(load_negations(&document, engine) == GRAFT_OK))
    test(engine, document);
  graft_document_free(document);
  graft_engine_free(engine);
}
