#include "data/fusion.h"
#include "rewrite/functions/conjoin.h"
#include "rewrite/functions/parts.h"
#include "rewrite/pass.h"

static size_t part_count(const Node *filter, const Body *predicate) {
  return predicate->arguments.count - stage_captured_count(filter);
}

static bool joins(Fusion *fusion, Node *const stages[2], Body *const predicates[2]) {
  (void)fusion;
  size_t size = part_count(stages[0], predicates[0]);
  return stages_are_alike(stages[0], stages[1]) && size == part_count(stages[1], predicates[1]) &&
         function_is_predicate(predicates[0]) && function_is_predicate(predicates[1]) &&
         arguments_agree(predicates[0], predicates[1], size);
}

// filter(p).filter(q) = filter(q if p else false)
static Body *combine(Fusion *fusion) {
  return predicates_conjoin(fusion->graph, fusion->functions.items, fusion->functions.count,
                            part_count(fusion->chain.items[0], fusion->functions.items[0]));
}

static void rewire(Fusion *fusion, const Body *combined) {
  node_set_function(fusion->graph, vec_last(&fusion->chain), "predicate", combined);
  fusion_gather_inputs(fusion, vec_last(&fusion->chain));
}

static bool run(Graph *graph, const Param *params) {
  (void)params;
  return fusion_run(graph,
                    &(FusionRule){STAGE_FILTER, STAGE_FILTER, SIZE_MAX, joins, combine, rewire});
}

const Pass pass_filter_fusion = {
    .name = "filter_fusion",
    .doc = "Fuses each run of tf.data filters into one filter. A predicate still runs only when "
           "those before it hold.",
    .keeps_shapes = true,
    .run = run,
};
