// Runs mutated graphs on samples. A graph must never differ from itself, and nothing may leak.
#include "format/identify.h"
#include "fuzz.h"
#include "graph/document.h"
#include "model/evaluation/compare.h"
#include "mutate_message.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

// A mutated loop may never end.
static const double SECONDS_FOR_A_GRAPH = 0.05;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Context context;
  context_init(&context, NULL, NULL);
  OpRegistry *registry = registry_new(&context);
  Document *document =
      document_from_bytes(&context, registry, (Str){(const char *)data, size}, "graph", false);
  if (document) {
    Graph *graph = document_main_graph(document);
    Arena arena = {.context = &context};
    context.byte_limit = context.bytes_in_use + ((size_t)16 << 20);
    context.deadline = clock_seconds() + SECONDS_FOR_A_GRAPH;
    ModelComparison comparison;
    size_t count;
    // A comparison takes many runs, so only some graphs get one.
    if (model_evaluate(&arena, graph, &(EvalOptions){0}, &count) && size % 8 == 0 &&
        models_compare(&arena, &comparison, graph, graph, &(EvalOptions){0}, -1))
      REQUIRE(&context, comparison.is_same);
    arena_free(&arena);
  }
  document_free(document);
  registry_free(registry);
  return finish_run(&context);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
  return mutate_message(container_schema(CONTAINER_GRAPH_DEF), data, size, capacity, seed);
}
