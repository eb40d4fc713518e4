#include "data/sharding/run.h"

enum { FORCE = SHARD_PARAM_COUNT };

static const ParamSpec params[] = {
    SHARD_PARAMS,
    {.name = "force",
     .type = PARAM_BOOLEAN,
     .default_text = "false",
     .doc = "Shard, with a warning, even where that changes what is read, as TensorFlow does."},
};

static bool run(Graph *graph, const Param *values) {
  return sharding_run(
      graph, values,
      (ShardRequest){values[FORCE].boolean ? POLICY_FILE : POLICY_AUTO, .needs_files = true});
}

const Pass pass_shard_by_file = {
    .name = "shard_by_file",
    .doc = "Gives one worker its share of a tf.data pipeline's files. Declines when the workers "
           "together would not read each record as often as the whole pipeline does.",
    .params = params,
    .param_count = COUNT_OF(params),
    .run = run,
};
