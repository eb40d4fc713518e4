#include "data/sharding/batches.h"

#include "data/stage.h"

static bool makes_batches(const Stage *stage) {
  return stage->op.kind == STAGE_BATCH || stage->op.kind == STAGE_MAP_AND_BATCH;
}

static bool passes_batches_on(const Stage *stage) {
  return stage->input_count == 1 && !stage_has(stage, DATASET_GROUPS | DATASET_EXPANDS) &&
         stage->op.kind != STAGE_UNBATCH;
}

bool batches_divide(Sharding *sharding) {
  Pipeline *pipeline = &sharding->pipeline;
  Graph *graph = pipeline->graph;
  const Stage *end = vec_last(&pipeline->order), *batch = end;
  bool needs_whole = false, has_function = false;
  for (; passes_batches_on(batch); batch = stage_above(batch)) {
    needs_whole |=
        batch->hazard || batch->use_count > 1 || batch->op.kind == STAGE_ASSERT_CARDINALITY;
    has_function |= batch->callees.count > 0;
  }
  if (!makes_batches(batch) || batch->group_size < 1) return false;
  sharding->batch_size = sharding->share_batch_size = batch->group_size;
  sharding->drops_remainder = stage_drops_remainder(pipeline, batch);

  // A function that was traced for batches of one size may not take another.
  int64_t divisor = sharding->params[SHARD_BATCH_DIVISOR].integer;
  needs_whole |= batch->hazard == HAZARD_WHOLE_GROUPS;
  if (divisor == 1 || batch->group_size % divisor || needs_whole || batch->use_count > 1 ||
      (sharding->drops_remainder && has_function))
    return false;
  int64_t size = sharding->share_batch_size = batch->group_size / divisor;
  stage_set_input(graph, batch->node, "batch_size",
                  constant_add_int(graph, batch->node, DT_INT64, size));
  for (const Stage *stage = end; sharding->drops_remainder && stage != stage_above(batch);
       stage = stage_above(stage))
    if (node_gives_dataset(stage->node))
      stage_set_shapes(graph, stage->node, node_output(stage->node, 0), FIRST_DIM_REPLACED, size);
  return !failed(graph->context);
}

void batches_divide_among_replicas(Sharding *sharding) {
  Pipeline *pipeline = &sharding->pipeline;
  Graph *graph = pipeline->graph;
  const Stage *stage = vec_last(&pipeline->order);
  while (stage_has(stage, DATASET_ONE_TO_ONE) && !stage->function) stage = stage_above(stage);
  Node *node = stage->node;
  int64_t replica_count = sharding->params[SHARD_NUM_REPLICAS].integer;
  // With one replica, or without its remainder, it is the user's own rebatch.
  if (!node_is(node, "RebatchDatasetV2") || stage->use_count != 1 || replica_count == 1 ||
      stage_drops_remainder(pipeline, stage))
    return;
  if (replica_count < 1) {
    node_fail(node, STATUS_USAGE, "it needs num_replicas to be at least 1");
    return;
  }
  Value inputs[] = {node_input(node, 0), constant_add_int(graph, node, DT_INT64, replica_count)};
  node_set_op(graph, node, STR("RebatchDataset"));
  node_set_inputs(graph, node, inputs, COUNT_OF(inputs));
  node_set_attr(graph, node, STR("use_fallback"), attr_bool(true));
  stage_set_shapes(graph, node, node_output(node, 0), FIRST_DIM_REPLACED, DIM_UNKNOWN);
  for (uint32_t i = 1; i < stage->producer_count; i++)
    node_remove_unused(graph, stage_input(stage, i)->node);
}
