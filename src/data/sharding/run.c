#include "data/sharding/run.h"

#include "data/pipeline_end.h"
#include "data/sharding/batches.h"
#include "data/sharding/cut.h"
#include "data/sharding/fingerprint.h"
#include "data/sharding/hazards.h"
#include "data/sharding/order.h"
#include "data/sharding/plan_report.h"
#include "data/sharding/planner.h"
#include "data/sharding/prefetches.h"
#include "data/sharding/seeds.h"
#include "data/sharding/walk.h"
#include "data/stage.h"
#include "format/fields.h"

#include <inttypes.h>

enum { AUTO_SHARD_OFF = -1 };

// Among the options, this label outlives being loaded into TensorFlow and serialized again.
#define MARK "graft:shard="

static bool mark_as_sharded(Graph *graph, const Plan *plan) {
  Buffer options = {.context = graph->context};
  size_t start = wire_begin(&options, DATASET_OPTIONS_DISTRIBUTE_OPTIONS);
  wire_put_value(&options, DISTRIBUTE_OPTIONS_AUTO_SHARD_POLICY, (uint64_t)AUTO_SHARD_OFF);
  wire_end(&options, start);
  start = wire_begin(&options, DATASET_OPTIONS_FRAMEWORK_TYPE);
  buffer_format(&options, MARK "%" PRId64 "/%" PRId64, plan->index, plan->worker_count);
  wire_end(&options, start);
  Value end = pipeline_find_end(graph);
  if (end.node) stage_add_options(graph, end, buffer_str(&options));
  buffer_free(&options);
  return !failed(graph->context);
}

static bool has_mark(const Stage *stage) {
  Str options = node_string(stage->node, "serialized_options"), label;
  while (wire_next_bytes(&options, DATASET_OPTIONS_FRAMEWORK_TYPE, &label))
    if (str_starts_with(label, STR(MARK))) return true;
  return false;
}

static const char *earlier_sharding(Sharding *sharding, const Stage *stage) {
  Pipeline *pipeline = &sharding->pipeline;
  if (stage->op.kind == STAGE_OPTIONS && stage != vec_last(&pipeline->order) && has_mark(stage))
    return "graft has sharded this pipeline already; shard the original instead";
  if (stage_is_hint(pipeline, stage))
    return sharding->request.policy == POLICY_HINT
               ? NULL
               : "TensorFlow cannot run this hint, and only policy=HINT fills it in";
  bool is_by_hand = stage->op.kind == STAGE_SHARD &&
                    stage_int(pipeline, stage, "num_shards", 0) == sharding->plan.worker_count;
  return is_by_hand || node_named_input(stage->node, "num_workers").node
             ? "it gives each worker a share already; remove it, or use policy=OFF"
             : NULL;
}

static bool check_not_sharded(Sharding *sharding) {
  EACH_STAGE_BACKWARD (stage, &sharding->pipeline) {
    const char *reason = stage_is_dataset(stage) ? earlier_sharding(sharding, stage) : NULL;
    if (reason) node_fail(stage->node, STATUS_DECLINED, "%s", reason);
  }
  return !failed(sharding->pipeline.context);
}

// The workers cannot agree on such an order. DATA then splits above it, rather than lose records.
static bool has_unseeded_stage(Sharding *sharding) {
  EACH_STAGE (stage, &sharding->pipeline)
    if (stage_has(stage, DATASET_RANDOM) && !stage_is_seeded(&sharding->pipeline, stage))
      return true;
  return false;
}

static void warn_of_plan(const Plan *plan) {
  Graph *graph = plan->pipeline->graph;
  int64_t total = 0;
  for (size_t i = 0; i < plan->routes.count; i++) {
    const Route *route = plan->routes.items[i];
    if (route->is_split && route->stage->hazard)
      graph_warn(graph, route->stage->node, "sharding by file changes what is read: it %s",
                 hazard_text(route->stage->hazard));
  }
  for (size_t i = 0; i < plan->splits.count; i++) {
    const Split *split = &plan->splits.items[i];
    int64_t count = split->count.most / (split->batch_size ? split->batch_size : 1);
    if (split->is_repeated || count >= plan->worker_count - total) return;
    total += count;
  }
  if (plan->splits.count)
    graph_warn(graph, plan->splits.items[0].route->stage->node,
               "there is less to share out (%" PRId64
               ") than there are workers, so some get nothing",
               total);
}

static bool make_plan(Sharding *sharding) {
  Plan *plan = &sharding->plan;
  if (plan->policy == POLICY_HINT) return true;
  if (plan->worker_count == 1 ||
      (plan->policy == POLICY_DATA && !sharding->params[SHARD_SEED].is_set &&
       has_unseeded_stage(sharding)))
    plan->policy = POLICY_AUTO;
  if (!plan_make(plan) || plan->worker_count == 1) return !failed(plan->pipeline->context);
  const Split *by_data = plan_split_by_data(plan);
  if (by_data && sharding->request.needs_files)
    return node_fail(by_data->origin->stage->node, STATUS_DECLINED, "it %s", split_reason(by_data));
  warn_of_plan(plan);
  return true;
}

static bool reopen(Pipeline *pipeline, Graph *graph) {
  pipeline_close(pipeline);
  return pipeline_open(pipeline, graph);
}

// These edits come before the plan, which must see their result.
static bool open_and_prepare(Sharding *sharding, Graph *graph) {
  Pipeline *pipeline = &sharding->pipeline;
  if (!pipeline_open(pipeline, graph)) return false;
  if (sharding->plan.worker_count > 1 && prefetches_remove_above_stores(pipeline) &&
      !reopen(pipeline, graph))
    return false;
  return batches_divide(sharding) ? reopen(pipeline, graph) : !failed(graph->context);
}

static bool shard(Sharding *sharding, Graph *graph) {
  bool is_alone = sharding->plan.worker_count == 1;
  Fingerprint fingerprint = {0};
  if (!(is_alone || mark_as_sharded(graph, &sharding->plan)) ||
      !open_and_prepare(sharding, graph) || !(is_alone || check_not_sharded(sharding)) ||
      !make_plan(sharding))
    return false;
  fingerprint_plan(&fingerprint, &sharding->plan);
  if (!is_alone && !order_settle(sharding, &fingerprint)) return false;
  if (!is_alone && sharding->plan.policy == POLICY_DATA) batches_divide_among_replicas(sharding);
  return cut_share(sharding) && plan_report(sharding, &fingerprint);
}

bool sharding_run(Graph *graph, const Param *params, ShardRequest request) {
  Context *context = graph->context;
  Sharding sharding = {.pipeline = PIPELINE_OF(graph), .params = params, .request = request};
  sharding.plan = (Plan){.pipeline = &sharding.pipeline,
                         .policy = request.policy,
                         .worker_count = params[SHARD_NUM_WORKERS].integer,
                         .index = params[SHARD_INDEX].integer};
  shard(&sharding, graph);
  plan_close(&sharding.plan);
  pipeline_close(&sharding.pipeline);
  vec_free(context, &sharding.shards);
  vec_free(context, &sharding.pinned);
  return !failed(context);
}
