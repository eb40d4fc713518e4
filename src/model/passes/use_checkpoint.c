// Gives a model's variables the values of a checkpoint.
#include "model/other_checkpoint.h"
#include "model/signature.h"
#include "rewrite/pass.h"

enum { CHECKPOINT, MOVING_AVERAGES };

static const ParamSpec params[] = {
    [CHECKPOINT] = CHECKPOINT_PARAM,
    [MOVING_AVERAGES] = MOVING_AVERAGES_PARAM,
};

static bool run(Graph *graph, const Param *values) {
  return !graph_is_written(graph) ||
         graph_use_checkpoint(graph, values[CHECKPOINT].text, values[MOVING_AVERAGES].boolean);
}

const Pass pass_use_checkpoint = {
    .name = "use_checkpoint",
    .doc = "Gives the variables the values of a checkpoint, and keeps them variables. They are "
           "matched by the saver's keys, or else by name. A graph without a saver gets one.",
    .params = params,
    .param_count = COUNT_OF(params),
    .keeps_shapes = true,
    .run = run,
};
