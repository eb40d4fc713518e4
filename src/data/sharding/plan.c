#include "data/sharding/plan.h"

#include "data/sharding/hazards.h"
#include "data/sharding/length.h"

static bool repeats_for_ever(const Pipeline *pipeline, const Stage *stage) {
  const Stage *part = function_result(pipeline, stage->function);
  if (stage_has(stage, DATASET_EXPANDS)) return part && length_is_endless(part->length);
  return stage_repeats(stage) && length_is_endless(stage->length);
}

Route *route_up(Pipeline *pipeline, Route *below, uint32_t index) {
  Route *route = ARENA_NEW(&pipeline->arena, Route, 1);
  const Stage *stage = below->stage;
  if (route)
    *route = (Route){
        .stage = stage_input(stage, index),
        .place = {stage->node, index},
        .below = below,
        .endless = repeats_for_ever(pipeline, stage) ? stage : below->endless,
        .batch_size = stage->needs_whole_batches ? stage->group_size : 0,
        .names_files = below->names_files || stage->opens_files,
        .ignores_errors = below->ignores_errors || stage->op.kind == STAGE_IGNORE_ERRORS,
    };
  if (route && stage_keeps_proportions(stage)) route->batch_size = below->batch_size;
  return route;
}

void plan_close(Plan *plan) {
  vec_free(plan->pipeline->context, &plan->splits);
  vec_free(plan->pipeline->context, &plan->routes);
}

const Split *plan_split_by_data(const Plan *plan) {
  for (size_t i = 0; i < plan->splits.count; i++)
    if (!plan->splits.items[i].is_by_file) return &plan->splits.items[i];
  return NULL;
}

const char *split_reason(const Split *split) {
  const Stage *stage = split->origin->stage;
  if (!stage_is_dataset(stage)) return "is no dataset op that graft knows";
  if (split->origin->batch_size && stage->is_from_files && !stage->hazard)
    return "must be dealt out in whole batches, or each worker would drop a remainder of its own";
  if (split->origin->names_files || (stage->is_from_files && split->table))
    return "has too few files for equal shares";
  if (!stage->is_from_files && !stage->hazard) return "gives elements that do not come from files";
  if (stage->use_count > 1) return "is also used by a stage that needs all its elements";
  return stage->input_count ? hazard_text(stage->hazard)
                            : "starts each file at an offset of its own";
}

static int64_t turn_of(const Plan *plan, const Split *split, int64_t worker) {
  return worker - split->first_worker + (worker < split->first_worker ? plan->worker_count : 0);
}

// The first worker's run of batches also has the remainder, so that only one is dropped.
int64_t split_share(const Plan *plan, const Split *split, int64_t worker) {
  int64_t count = split->count.most, unit = split->batch_size ? split->batch_size : 1;
  if (split->is_repeated) return count;
  Length units = {count / unit, true};
  return length_of_shard(units, plan->worker_count, turn_of(plan, split, worker)).most * unit +
         (worker == 0 ? count % unit : 0);
}

const int64_t *split_order(const Plan *plan, const Split *split) {
  RowOrder by_content = split->is_by_file ? ROWS_BY_NAME : ROWS_BY_HASH;
  return table_order(split->table, plan->policy == POLICY_FILE ? ROWS_AS_LISTED : by_content);
}

int64_t split_rank(const Plan *plan, const Split *split, int64_t worker, int64_t nth) {
  if (!split->batch_size) return turn_of(plan, split, worker) + nth * plan->worker_count;
  int64_t batches = split->count.most / split->batch_size, extra = batches % plan->worker_count;
  int64_t before = worker * (batches / plan->worker_count) + (worker < extra ? worker : extra);
  return before * split->batch_size + (worker ? split->count.most % split->batch_size : 0) + nth;
}
