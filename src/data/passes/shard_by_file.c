#include "data/sharding/hazards.h"
#include "data/sharding/noise.h"
#include "data/sharding/plan_report.h"
#include "data/stage.h"
#include "graph/build.h"

#include <inttypes.h>

enum { FORCE = SHARD_PARAM_COUNT };

static const ParamSpec params[] = {
    SHARD_PARAMS,
    {.name = "force",
     .type = PARAM_BOOLEAN,
     .default_text = "false",
     .doc = "Shard, with a warning, even where that changes what is read, as TensorFlow does."},
};

static Value pick_names(Sharding *sharding, const FileList *list, int64_t first) {
  int64_t step = sharding->worker_count;
  int64_t count = list->names.count / step + (first < list->names.count % step);
  Tensor part;
  Str *names = tensor_new(&sharding->pipeline.arena, &part, DT_STRING, (Shape){1, &count});
  if (failed(sharding->graph->context)) return (Value){0};
  for (int64_t i = 0; i < count; i++) names[i] = tensor_string(&list->names, first + i * step);
  NodeSpec place = {.beside = list->place.consumer, .name = STR("sharded_files")};
  return constant_add(sharding->graph, place, &part);
}

// Builds reshape(names, [-1])[first::worker_count].
static Value slice_names(Sharding *sharding, const FileList *list, int64_t first) {
  Graph *graph = sharding->graph;
  const Node *reader = list->place.consumer;
  Value rest = constant_add_ints(graph, reader, (int64_t[]){-1}, 1);
  Node *flat = node_add(
      graph,
      (NodeSpec){.op = STR("Reshape"), .beside = reader, INPUTS(node_input(reader, 0), rest)});
  Value begin = constant_add_ints(graph, reader, &first, 1);
  Value step = constant_add_ints(graph, reader, &sharding->worker_count, 1);
  Node *slice = node_add(graph, (NodeSpec){.op = STR("StridedSlice"),
                                           .beside = reader,
                                           .name = STR("sharded_files"),
                                           INPUTS(node_output(flat, 0), begin, rest, step),
                                           ATTRS({STR("end_mask"), attr_int(1)})});
  return node_output(slice, 0);
}

static void split_tensor(Sharding *sharding, const FileList *list, int64_t first) {
  Graph *graph = sharding->graph;
  Node *reader = list->place.consumer, *whole = node_input(reader, 0).node;
  bool is_listed = list->names.dtype == DT_STRING && list->names.stored == list->names.count;
  Value part = is_listed ? pick_names(sharding, list, first) : slice_names(sharding, list, first);
  node_set_input(graph, reader, 0, part);
  sharding_record(sharding, part.node, is_listed ? NULL : whole);
  node_remove_unused(graph, whole);
}

// The shard stands below a filter of the list, and so below the shuffles that come before that.
// They can change places with it, and then need no seed. Appends them from the last to the first.
static void unlink_shuffles(Sharding *sharding, Place place, NodeList *shuffles) {
  Pipeline *pipeline = &sharding->pipeline;
  while (keep_going(pipeline->context)) {
    const Stage *stage = stage_of(pipeline, place_value(pipeline, place).node);
    if (!stage || stage->use_count != 1 || stage->hazard || stage->noise) return;
    StageKind kind = stage->op.kind;
    if (kind == STAGE_SHUFFLE && node_sole_consumer(stage->node)) {
      node_set_input(sharding->graph, place.consumer, place.index, node_input(stage->node, 0));
      vec_push(pipeline->context, shuffles, stage->node);
    } else if (kind == STAGE_FILTER || stage_has(stage, DATASET_ONE_TO_ONE)) {
      place = (Place){stage->node, 0};
    } else {
      return;
    }
  }
}

static void split_dataset(Sharding *sharding, const FileList *list, int64_t first) {
  Graph *graph = sharding->graph;
  NodeList shuffles = {0};
  unlink_shuffles(sharding, list->place, &shuffles);
  bool require_non_empty =
      list->length.most >= sharding->worker_count || sharding->params[FORCE].boolean;
  Node *shard = sharding_insert(sharding, list->place, first, require_non_empty), *last = shard;
  while (shard && shuffles.count) {
    Node *shuffle = vec_pop(&shuffles);
    node_set_input(graph, shuffle, 0, node_output(last, 0));
    node_set_attr(graph, shuffle, STR("output_types"), node_attr(shard, STR("output_types")));
    node_set_attr(graph, shuffle, STR("output_shapes"), node_attr(shard, STR("output_shapes")));
    node_set_input(graph, list->place.consumer, list->place.index, node_output(shuffle, 0));
    last = shuffle;
  }
  vec_free(graph->context, &shuffles);
}

static void split_list(Sharding *sharding, const FileList *list) {
  int64_t first = sharding->index - list->first_worker;
  if (first < 0) first += sharding->worker_count;
  if (list->length.most < sharding->worker_count && sharding->params[FORCE].boolean)
    graph_warn(sharding->graph, list->place.consumer,
               "it gets fewer files (%" PRId64 ") than there are workers, so some will %s",
               list->length.most, list->is_tensor ? "read nothing" : "fail or read nothing");
  if (list->is_tensor)
    split_tensor(sharding, list, first);
  else
    split_dataset(sharding, list, first);
}

static void warn_of_stage(Sharding *sharding, const Stage *stage) {
  const Node *noise = filter_noise(&sharding->pipeline, stage);
  if (stage->hazard)
    graph_warn(sharding->graph, stage->node, "sharding by file changes what is read: it %s",
               hazard_text(stage->hazard));
  else if (noise)
    graph_warn(sharding->graph, stage->node,
               "the workers may keep other records than the whole pipeline would, because of %s",
               LABEL(noise));
}

static void drop_assertions(Sharding *sharding, const FilePlan *plan) {
  for (size_t i = 0; i < plan->split.count && keep_going(sharding->graph->context); i++) {
    Node *node = plan->split.items[i]->node;
    if (plan->split.items[i]->op.kind != STAGE_ASSERT_CARDINALITY) continue;
    graph_warn(sharding->graph, node,
               "assert_cardinality is dropped, since a worker gets only a part of the elements");
    stage_bypass(sharding->graph, node);
  }
}

static bool carry_out(Sharding *sharding, const FilePlan *plan) {
  Context *context = sharding->graph->context;
  if (plan->obstacle) return node_fail(plan->obstacle, STATUS_DECLINED, "it %s", plan->reason);
  sharding_warn_of_hints(sharding);
  for (size_t i = plan->split.count; i-- > 0;) warn_of_stage(sharding, plan->split.items[i]);
  for (size_t i = 0; i < plan->lists.count && keep_going(context); i++)
    split_list(sharding, &plan->lists.items[i]);
  if (!sharding_settle_order(sharding)) return false;
  drop_assertions(sharding, plan);
  return plan_report(sharding, (PlanReport){.policy = "FILE", .files = plan});
}

static bool shard(Sharding *sharding) {
  if (sharding->worker_count == 1) {
    sharding_warn_of_hints(sharding);
    return plan_report(sharding, (PlanReport){.policy = "FILE"});
  }
  FilePlan plan;
  bool is_done = file_plan_make(&plan, &sharding->pipeline, sharding->worker_count,
                                sharding->params[FORCE].boolean) &&
                 carry_out(sharding, &plan);
  file_plan_free(&plan, sharding->graph->context);
  return is_done;
}

static bool run(Graph *graph, const Param *values) {
  return sharding_run(graph, values, shard);
}

const Pass pass_shard_by_file = {
    .name = "shard_by_file",
    .doc = "Gives one worker its share of a tf.data pipeline's files. Declines when the workers "
           "together would not read each record as often as the whole pipeline does.",
    .params = params,
    .param_count = COUNT_OF(params),
    .run = run,
};
