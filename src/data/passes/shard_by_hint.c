#include "data/sharding/plan_report.h"
#include "data/stage.h"
#include "graph/build.h"

static const ParamSpec params[] = {SHARD_PARAMS};

static void fill_in(Sharding *sharding, Node *hint) {
  Graph *graph = sharding->graph;
  stage_set_input(graph, hint, "num_shards",
                  constant_add_int(graph, hint, DT_INT64, sharding->worker_count));
  stage_set_input(graph, hint, "index", constant_add_int(graph, hint, DT_INT64, sharding->index));
  sharding_record(sharding, hint, node_input(hint, 0).node);
}

static bool shard(Sharding *sharding) {
  Pipeline *pipeline = &sharding->pipeline;
  Length length = LENGTH_UNKNOWN;
  for (size_t i = 0; i < pipeline->order.count && keep_going(pipeline->context); i++) {
    const Stage *stage = pipeline->order.items[i];
    if (!stage_is_hint(pipeline, stage)) continue;
    bool is_only_one = sharding->shards.count == 0 && stage_is_in_main(stage);
    length = is_only_one ? stage_input(stage, 0)->length : LENGTH_UNKNOWN;
    fill_in(sharding, stage->node);
  }
  if (sharding->shards.count == 0)
    return fail(pipeline->context, STATUS_DECLINED,
                "the pipeline has no hint; mark the place with dataset.shard(SHARD_HINT, "
                "SHARD_HINT), using tf.data.experimental.SHARD_HINT");
  return sharding_settle_order(sharding) &&
         plan_report(sharding, (PlanReport){.policy = "HINT", .element_count = length});
}

static bool run(Graph *graph, const Param *values) {
  return sharding_run(graph, values, shard);
}

const Pass pass_shard_by_hint = {
    .name = "shard_by_hint",
    .doc = "Fills in each shard(SHARD_HINT, ...) of a tf.data pipeline for one worker. It makes "
           "what comes before give every worker the same order, and declines without a hint.",
    .params = params,
    .param_count = COUNT_OF(params),
    .run = run,
};
