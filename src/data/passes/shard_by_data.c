#include "data/sharding/plan_report.h"
#include "graph/build.h"

#include <inttypes.h>

enum { FALLBACK = SHARD_PARAM_COUNT };

static const ParamSpec params[] = {
    SHARD_PARAMS,
    {.name = "fallback",
     .type = PARAM_BOOLEAN,
     .default_text = "false",
     .doc = "Stand in for shard_by_file: say what ruled it out, and regroup batches as it would."},
};

static const Stage *stage_at(const Pipeline *pipeline, Place place) {
  return stage_of(pipeline, place_value(pipeline, place).node);
}

static bool is_movable(Pipeline *pipeline, const Stage *stage) {
  return stage->use_count == 1 &&
         !node_effect(&pipeline->effects, stage->node, EFFECT_ANY_BUT_FILES & ~EFFECT_READS_TABLE);
}

// Whether a worker gets the very same elements with the shard above the stage as below it.
static bool keeps_places(Pipeline *pipeline, const Stage *stage) {
  return (stage_has(stage, DATASET_ONE_TO_ONE) || stage->op.kind == STAGE_ZIP) &&
         is_movable(pipeline, stage);
}

// As in data augmentation. Without a seed, no draw belongs to a particular record.
static bool only_draws_unseeded(Pipeline *pipeline, const Stage *stage) {
  const Node *draw = callee_effect(&pipeline->effects, stage->node, EFFECT_RANDOM);
  return draw && !random_op_is_seeded(draw) && stage->use_count == 1 &&
         !node_effect(&pipeline->effects, stage->node, EFFECT_OUTSIDE_STATE & ~EFFECT_READS_TABLE);
}

// Whether the workers together get the same records, though in other batches or another order.
static bool keeps_records(Pipeline *pipeline, const Stage *stage) {
  if (stage->hazard) return false;
  switch (stage->op.kind) {
  case STAGE_CACHE:
  case STAGE_SHUFFLE: return stage->use_count == 1;
  case STAGE_MAP: return only_draws_unseeded(pipeline, stage);
  case STAGE_BATCH:
  case STAGE_MAP_AND_BATCH:
    return is_movable(pipeline, stage) && !stage_drops_remainder(pipeline, stage);
  default: return false;
  }
}

static bool does_work(const Stage *stage) {
  return stage->function || stage_has(stage, DATASET_PARALLEL);
}

// A flag for each stage, by position: shards further up would give the same, for less work.
static const bool *find_savings(Pipeline *pipeline) {
  bool *saves = ARENA_NEW(&pipeline->arena, bool, pipeline->order.count);
  for (size_t i = 0; i < pipeline->order.count && keep_going(pipeline->context); i++) {
    const Stage *stage = pipeline->order.items[i];
    if (!stage_is_in_main(stage) || !keeps_places(pipeline, stage)) continue;
    saves[i] = does_work(stage);
    EACH_INPUT (index, stage) saves[i] |= saves[stage_input(stage, index)->position];
  }
  return failed(pipeline->context) ? NULL : saves;
}

// As far upstream as single inputs lead, so that no worker computes what it throws away. Records
// are regrouped only when that saves work, or when some worker would otherwise get nothing.
static Place find_place(Sharding *sharding, const bool *saves) {
  Pipeline *pipeline = &sharding->pipeline;
  Place best = pipeline->end, place = best;
  bool may_regroup = sharding->params[FALLBACK].boolean, regroups = false;
  for (;;) {
    const Stage *stage = stage_at(pipeline, place);
    if (stage->op.kind == STAGE_ZIP) return saves[stage->position] ? place : best;
    may_regroup &= stage->hazard == HAZARD_NONE;
    if (may_regroup && keeps_records(pipeline, stage))
      regroups = true;
    else if (!keeps_places(pipeline, stage) || (regroups && !may_regroup))
      return best;
    place = (Place){stage->node, 0};
    if (regroups && !does_work(stage) &&
        stage_at(pipeline, best)->length.most >= sharding->worker_count)
      continue;
    best = place;
    regroups = false;
  }
}

// shard(zip(a, b)) = zip(shard(a), shard(b))
static void insert_shards(Sharding *sharding, Place last, const bool *saves, bool is_enough) {
  Context *context = sharding->graph->context;
  VEC(Place) places = {0};
  vec_push(context, &places, last);
  for (size_t i = 0; i < places.count && keep_going(context); i++) {
    const Stage *stage = stage_at(&sharding->pipeline, places.items[i]);
    if (!saves[stage->position]) {
      sharding_insert(sharding, places.items[i], sharding->index, is_enough);
      continue;
    }
    EACH_INPUT (index, stage) vec_push(context, &places, (Place){stage->node, index});
  }
  vec_free(context, &places);
}

// The stage before the prefetches and options that end the pipeline.
static const Stage *last_working_stage(const Pipeline *pipeline) {
  const Stage *stage = stage_at(pipeline, pipeline->end);
  while (stage->op.kind == STAGE_PREFETCH || stage->op.kind == STAGE_OPTIONS ||
         (stage_is_dataset(stage) && node_is(stage->node, "Identity")))
    stage = stage_input(stage, 0);
  return stage;
}

static Attr without_batch_sizes(Arena *arena, Attr shapes) {
  Attr *items = ARENA_NEW(arena, Attr, attr_count(shapes) + 1);
  size_t count = 0;
  Attr item;
  Shape shape;
  for (AttrItems list = attr_items(shapes);
       items && attr_next(&list, &item) && attr_to_shape(arena, &shape, item);) {
    int64_t dims[MAX_RANK] = {DIM_UNKNOWN};
    for (int i = 1; i < shape.rank; i++) dims[i] = shape.dims[i];
    items[count++] = attr_shape(arena, (Shape){shape.rank, dims});
  }
  return failed(arena->context) ? (Attr){0} : attr_list(arena, items, count);
}

// tf.distribute ends a pipeline with a RebatchDatasetV2. The first version gives every replica a
// batch even from a short last one, so that each worker takes the same number of steps.
static void rebatch_by_replicas(Sharding *sharding, const Stage *stage) {
  Pipeline *pipeline = &sharding->pipeline;
  Graph *graph = sharding->graph;
  Node *node = stage->node;
  int64_t replica_count = sharding->params[SHARD_NUM_REPLICAS].integer;
  if (!node_is(node, "RebatchDatasetV2") || stage->use_count != 1) return;
  // These are a user's own dataset.rebatch(size), whose batches and remainder must stay.
  Tensor sizes;
  bool has_one_size = pipeline_constant(pipeline, node_input(node, 1), &sizes) && sizes.count == 1;
  if (stage_drops_remainder(pipeline, stage) || (has_one_size && replica_count == 1)) return;
  if (replica_count < 1) {
    node_fail(node, STATUS_USAGE, "it needs num_replicas to be at least 1");
    return;
  }
  Node *old_inputs[] = {node_input(node, 1).node, node_input(node, 2).node};
  Value inputs[] = {node_input(node, 0), constant_add_int(graph, node, DT_INT64, replica_count)};
  node_set_op(graph, node, STR("RebatchDataset"));
  node_set_inputs(graph, node, inputs, COUNT_OF(inputs));
  node_set_attr(graph, node, STR("use_fallback"), attr_bool(true));
  node_set_attr(graph, node, STR("output_shapes"),
                without_batch_sizes(&pipeline->arena, node_attr(node, STR("output_shapes"))));
  for (size_t i = 0; i < COUNT_OF(old_inputs); i++)
    if (old_inputs[i]) node_remove_unused(graph, old_inputs[i]);
}

static bool carry_out(Sharding *sharding, const FilePlan *files) {
  Pipeline *pipeline = &sharding->pipeline;
  sharding_warn_of_hints(sharding);
  const bool *saves = find_savings(pipeline);
  if (!saves) return false;
  Place place = find_place(sharding, saves);
  const Stage *input = stage_at(pipeline, place);
  bool is_enough = input->length.most >= sharding->worker_count;
  if (!is_enough)
    graph_warn(sharding->graph, input->node,
               "it has fewer elements (%" PRId64 ") than there are workers, so some get nothing",
               input->length.most);
  rebatch_by_replicas(sharding, last_working_stage(pipeline));
  insert_shards(sharding, place, saves, is_enough);
  return sharding_settle_order(sharding) &&
         plan_report(sharding, (PlanReport){"DATA", files, input->length});
}

static bool shard(Sharding *sharding) {
  FilePlan files = {0};
  if (sharding->params[FALLBACK].boolean)
    file_plan_make(&files, &sharding->pipeline, sharding->worker_count, false);
  bool is_done =
      !failed(sharding->graph->context) && carry_out(sharding, files.obstacle ? &files : NULL);
  file_plan_free(&files, sharding->graph->context);
  return is_done;
}

static bool run(Graph *graph, const Param *values) {
  return sharding_run(graph, values, shard);
}

const Pass pass_shard_by_data = {
    .name = "shard_by_data",
    .doc = "Gives one worker every nth element of a tf.data pipeline. It first makes the pipeline "
           "give every worker the same order, and warns where it cannot.",
    .params = params,
    .param_count = COUNT_OF(params),
    .run = run,
};
