#include "data/sharding/run.h"

enum { FALLBACK = SHARD_PARAM_COUNT };

static const ParamSpec params[] = {
    SHARD_PARAMS,
    {.name = "fallback",
     .type = PARAM_BOOLEAN,
     .default_text = "false",
     .doc = "Keep the promise of AUTO: split at the sources, and trust no order."},
};

static bool run(Graph *graph, const Param *values) {
  return sharding_run(
      graph, values,
      (ShardRequest){.policy = values[FALLBACK].boolean ? POLICY_AUTO : POLICY_DATA});
}

const Pass pass_shard_by_data = {
    .name = "shard_by_data",
    .doc = "Gives one worker every nth element of a tf.data pipeline. Every worker must "
           "get the same order, unless `fallback` is set.",
    .params = params,
    .param_count = COUNT_OF(params),
    .run = run,
};
