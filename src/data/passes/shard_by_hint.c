#include "data/sharding/run.h"

static const ParamSpec params[] = {SHARD_PARAMS};

static bool run(Graph *graph, const Param *values) {
  return sharding_run(graph, values, (ShardRequest){.policy = POLICY_HINT});
}

const Pass pass_shard_by_hint = {
    .name = "shard_by_hint",
    .doc = "Fills in each shard(SHARD_HINT, ...) of a tf.data pipeline for one worker. Every "
           "worker must get the same order from what comes before. Declines without a hint.",
    .params = params,
    .param_count = COUNT_OF(params),
    .run = run,
};
