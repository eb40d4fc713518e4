// The host's allocator gets every byte back, whichever allocation fails, and a warm engine does not
// grow.
#include "api_support.h"

#include <stdlib.h>

typedef struct {
  size_t in_use, peak;
  size_t granted, allowed;
} Heap;

static void *allocate(void *data, void *block, size_t old_size, size_t new_size) {
  Heap *heap = data;
  if (new_size > old_size && heap->granted++ >= heap->allowed) return NULL;
  heap->in_use += new_size - old_size;
  if (heap->in_use > heap->peak) heap->peak = heap->in_use;
  if (new_size) return realloc(block, new_size);
  free(block);
  return NULL;
}

static graft_status double_x(void *data, graft_graph *graph, const graft_param *params) {
  (void)data;
  (void)params;
  graft_body *body = graft_graph_main(graph);
  graft_value inputs[2] = {graft_body_value(body, "x")};
  graft_tensor two = {.dtype = "float", .data = &(float){2}, .count = 1};
  graft_node *product = NULL;
  graft_attr *attrs = NULL;
  graft_status status = graft_add_constant(&inputs[1], body, "two", &two);
  if (status == GRAFT_OK) status = graft_node_attrs(&attrs, inputs[1].node);
  if (status == GRAFT_OK) status = graft_add_node(&product, body, "Mul", NULL, inputs, 2, NULL, 0);
  if (status == GRAFT_OK) status = graft_replace_uses(inputs[0], (graft_value){product, 0});
  if (status == GRAFT_OK) status = graft_diagnose(graph, product, GRAFT_NOTE, "doubled");
  graft_attr_free(attrs);
  return status;
}

static graft_status use_everything(graft_engine *engine) {
  graft_document *document = NULL;
  graft_plan *plan = NULL;
  graft_buffer summary = {0}, bytes = {0};
  graft_status status = graft_register_pass(engine, "double_x", NULL, NULL, 0, double_x, NULL);
  if (status == GRAFT_OK) status = load_negations(&document, engine);
  if (status == GRAFT_OK) status = graft_keep(document, "y");
  if (status == GRAFT_OK)
    status = graft_plan_new(&plan, engine, &(graft_step){.name = "double_x"}, 1, NULL);
  if (status == GRAFT_OK) status = graft_plan_run(plan, document, GRAFT_EXPLAIN);
  if (document && (status == GRAFT_OK) != (node_named(document, "two") != NULL))
    CHECK(!"the graph is changed exactly when the run succeeds");
  if (status == GRAFT_OK) status = graft_plan_summary(&summary, plan, GRAFT_JSON);
  if (status == GRAFT_OK) status = graft_save_buffer(&bytes, document, GRAFT_GRAPH_DEF_TEXT);
  graft_buffer_free(engine, &summary);
  graft_buffer_free(engine, &bytes);
  graft_plan_free(plan);
  graft_document_free(document);
  return status;
}

static void survives_each_failure(void) {
  graft_status status = GRAFT_NO_MEMORY;
  size_t allowed = 0;
  for (; status == GRAFT_NO_MEMORY; allowed++) {
    Heap heap = {.allowed = allowed};
    graft_engine *engine;
    status = graft_engine_new_with_allocator(&engine, 0, allocate, &heap);
    if (status == GRAFT_OK) status = use_everything(engine);
    if (status != GRAFT_OK && status != GRAFT_NO_MEMORY) fputs(graft_error(engine), stderr);
    graft_engine_free(engine);
    if (!CHECK(heap.in_use == 0)) return;
  }
  CHECK(status == GRAFT_OK && allowed > 100);
}

static bool shard_many_times(graft_engine *engine, int count) {
  graft_status status = GRAFT_OK;
  for (int i = 0; status == GRAFT_OK && i < count; i++) {
    graft_document *document;
    status = graft_load(&document, engine, PIPELINE);
    if (status == GRAFT_OK)
      status = graft_run(document, "auto_shard", PARAMS("num_workers=3", "index=1"));
    graft_document_free(document);
  }
  return status == GRAFT_OK;
}

static void stays_the_same_size(void) {
  Heap heap = {.allowed = SIZE_MAX};
  graft_engine *engine;
  CHECK(graft_engine_new_with_allocator(&engine, 0, allocate, &heap) == GRAFT_OK);
  CHECK(shard_many_times(engine, 1000));
  size_t warm_peak = heap.peak;
  CHECK(shard_many_times(engine, 5000));
  CHECK(heap.peak < warm_peak + 16384);
  graft_engine_free(engine);
  CHECK(heap.in_use == 0);
}

int main(void) {
  survives_each_failure();
  stays_the_same_size();
  return check_summary();
}
