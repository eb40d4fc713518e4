#include "data/sharding/paths.h"

#include "data/row_wise.h"

static void extend(Path *paths, const Stage *stage, Path path) {
  if (!stage) return;
  Path *own = &paths[stage->position];
  own->flags |= path.flags | ABOVE_SPLIT;
  if (!own->positional) own->positional = path.positional;
}

static void start_at_splits(Path *paths, const Plan *plan) {
  Pipeline *pipeline = plan->pipeline;
  for (size_t i = 0; i < plan->splits.count; i++) {
    const Split *split = &plan->splits.items[i];
    Path path = {.flags = split->route->names_files ? OPENED : 0};
    if (split->kind == SPLIT_POSITION) extend(paths, split->route->stage, path);
    if (split->kind == SPLIT_NAMES)
      extend(paths, stage_input(split->route->stage, 0), (Path){.flags = LISTED});
    if (split->kind != SPLIT_WITHIN) continue;
    extend(paths, split->inner->stage, path);
    if (!split->table) extend(paths, split->origin->stage, (Path){.flags = OPENED});
  }
  EACH_STAGE (stage, pipeline)
    if (stage_is_hint(pipeline, stage)) extend(paths, stage_above(stage), (Path){0});
}

static bool keeps_rows_apart(const Stage *stage) {
  return stage_keeps_proportions(stage) &&
         (!stage->function || function_is_row_wise(stage->function, stage_element_size(stage)));
}

static Path path_through(Pipeline *pipeline, const Stage *stage, Path path) {
  StageKind kind = stage->op.kind;
  if (stage->hazard) path = (Path){path.flags | ORDER_MATTERS, stage};
  if (stage->hazard &&
      (kind == STAGE_TAKE || kind == STAGE_SKIP || kind == STAGE_SHARD || kind == STAGE_TAKE_WHILE))
    path.flags |= SELECTED;
  // So may a filter on the numbers that enumerate gives.
  if (kind == STAGE_FILTER) path.flags |= FILTERED;
  if (stage->hazard && (path.flags & FILTERED)) path.flags |= SELECTED;
  if (stage->callees.count && kind != STAGE_MAP && kind != STAGE_MAP_AND_BATCH)
    path.flags |= DECIDES;
  if (stage_shuffles(stage)) {
    int64_t buffer = stage_int(pipeline, stage, "buffer_size", INT64_MAX);
    bool is_thorough = buffer < 0 || buffer >= stage_above(stage)->length.most;
    if (is_thorough || !(path.flags & SELECTED)) path.flags &= ~(unsigned)ORDER_MATTERS;
    path.flags |= SHUFFLED;
  }
  if (stage_has(stage, DATASET_STORES)) path.flags |= CACHED;
  if (kind == STAGE_UNBATCH || kind == STAGE_ZIP || stage_has(stage, DATASET_EXPANDS))
    path.flags |= UNPACKED;
  if ((path.flags & UNBATCHED) && !keeps_rows_apart(stage)) path.flags &= ~(unsigned)UNBATCHED;
  if (kind == STAGE_UNBATCH) path.flags |= UNBATCHED;
  if (kind == STAGE_ZIP) path.flags |= ZIPPED;
  if (stage->opens_files) path.flags |= OPENED;
  if (stage->zips_constants) path.flags |= NOT_A_TABLE;
  if (stage_is_dataset(stage)) path.flags &= ~(unsigned)LISTED;
  return path;
}

static void pass_upstream(Pipeline *pipeline, Path *paths, const Stage *stage) {
  Path path = path_through(pipeline, stage, paths[stage->position]);
  bool is_listed = stage_has(stage, DATASET_SOURCE) && stage_is_in_main(stage) &&
                   stage->op.kind != STAGE_TENSOR && !(path.flags & NOT_A_TABLE) &&
                   !table_open(pipeline, stage);
  for (uint32_t i = 0; i < stage->producer_count; i++) {
    unsigned flags = path.flags;
    if (stage->op.kind == STAGE_DIRECTED_INTERLEAVE && i == 0) flags |= NOT_A_TABLE;
    if (is_listed && (i == 0 || !stage_has(stage, DATASET_READER))) flags |= LISTED;
    extend(paths, stage_input(stage, i), (Path){flags, path.positional});
  }
  path.flags &= ~(unsigned)(LISTED | UNPACKED);
  for (size_t i = 0; i < stage->callees.count; i++) {
    const NodeList *results = &stage->callees.items[i]->results;
    for (size_t j = 0; j < results->count; j++)
      extend(paths, stage_of(pipeline, node_input(results->items[j], 0).node), path);
  }
}

const Path *paths_find(const Plan *plan) {
  Pipeline *pipeline = plan->pipeline;
  Path *paths = ARENA_NEW(&pipeline->arena, Path, pipeline->order.count);
  if (paths) start_at_splits(paths, plan);
  EACH_STAGE_BACKWARD (stage, pipeline)
    if (paths[stage->position].flags) pass_upstream(pipeline, paths, stage);
  return failed(pipeline->context) ? NULL : paths;
}
