#include "data/sharding/prefetches.h"

#include "data/stage.h"

// A table by position: a cache or a snapshot that depends on the stage, or else NULL.
static const Stage **find_stores_below(Pipeline *pipeline) {
  const Stage **stores = ARENA_NEW(&pipeline->arena, const Stage *, pipeline->order.count);
  EACH_STAGE_BACKWARD (stage, pipeline) {
    const Stage *store = stage_has(stage, DATASET_STORES) ? stage : stores[stage->position];
    if (!store) continue;
    for (uint32_t i = 0; i < stage->producer_count; i++)
      stores[stage_input(stage, i)->position] = store;
    for (size_t i = 0; i < stage->callees.count; i++) {
      const NodeList *results = &stage->callees.items[i]->results;
      for (size_t j = 0; j < results->count; j++) {
        const Stage *result = stage_of(pipeline, node_input(results->items[j], 0).node);
        if (result) stores[result->position] = store;
      }
    }
  }
  return stores;
}

bool prefetches_remove_above_stores(Pipeline *pipeline) {
  const Stage **stores = find_stores_below(pipeline);
  bool has_removed = false;
  EACH_STAGE (stage, pipeline) {
    const Stage *store = stores[stage->position];
    if (stage->op.kind != STAGE_PREFETCH || !store) continue;
    graph_note(pipeline->graph, stage->node,
               "this prefetch is dropped, as stopping early could leave %s with only some of the "
               "records; prefetch below it instead",
               LABEL(store->node));
    has_removed |= stage_bypass(pipeline->graph, stage->node);
  }
  return has_removed;
}
