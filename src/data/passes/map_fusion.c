#include "data/fusion.h"
#include "rewrite/functions/compose.h"
#include "rewrite/functions/parts.h"
#include "rewrite/pass.h"

enum { MIX_EFFECTS };

static const ParamSpec params[] = {
    {.name = "mix_effects",
     .type = PARAM_BOOLEAN,
     .default_text = "true",
     .doc = "Also fuse a map that has side effects with one that has none, and could be parallel."},
};

static bool joins(Fusion *fusion, Node *const stages[2], Body *const functions[2]) {
  (void)fusion;
  return stages_are_alike(stages[0], stages[1]) && stage_takes_results_of(stages[1], functions[0]);
}

static bool joins_unmixed(Fusion *fusion, Node *const stages[2], Body *const functions[2]) {
  return !function_effect(&fusion->effects, functions[0], EFFECT_ANY_BUT_FILES) ==
             !function_effect(&fusion->effects, functions[1], EFFECT_ANY_BUT_FILES) &&
         joins(fusion, stages, functions);
}

// map(f).map(g) = map(g . f)
static Body *combine(Fusion *fusion) {
  return functions_compose(&fusion->effects, fusion->functions.items, fusion->functions.count);
}

static void rewire(Fusion *fusion, const Body *combined) {
  node_set_function(fusion->graph, vec_last(&fusion->chain), "f", combined);
  fusion_gather_inputs(fusion, vec_last(&fusion->chain));
}

static bool run(Graph *graph, const Param *values) {
  FusionRule rule = {STAGE_MAP, STAGE_MAP, SIZE_MAX, joins, combine, rewire};
  if (!values[MIX_EFFECTS].boolean) rule.joins = joins_unmixed;
  return fusion_run(graph, &rule);
}

const Pass pass_map_fusion = {
    .name = "map_fusion",
    .doc = "Fuses each run of tf.data maps into one map. The maps must be all serial, or all "
           "parallel with the same num_parallel_calls.",
    .params = params,
    .param_count = COUNT_OF(params),
    .keeps_shapes = true,
    .run = run,
};
