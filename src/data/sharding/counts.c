#include "data/sharding/counts.h"

// The counts are listed, and each takes time for each split.
enum { MOST_COUNTS = 1 << 20 };

// How many times the stage gives each record that it gets; 0 when that is not known.
static int64_t times_given(Pipeline *pipeline, const Stage *stage, bool *has_dropped) {
  if (stage->hazard || (*has_dropped && !stage_keeps_proportions(stage))) return 0;
  if (stage_repeats(stage)) {
    int64_t count = stage_int(pipeline, stage, "count", 0);
    return count < 0 ? 1 : *has_dropped && count > 1 ? 0 : count;
  }
  switch (stage->op.kind) {
  case STAGE_BATCH:
  case STAGE_MAP_AND_BATCH:
    *has_dropped = stage_drops_remainder(pipeline, stage);
    return stage->depth == 1;
  case STAGE_REBATCH:
  case STAGE_UNBATCH: return stage_above(stage)->depth == 1;
  case STAGE_CONCATENATE:
  case STAGE_ZIP: return 1;
  case STAGE_DIRECTED_INTERLEAVE: return !length_is_endless(stage->length);
  default: return stage_keeps_proportions(stage);
  }
}

// How many records come of each row or element that the split deals out; 0 when unknown.
static int64_t records_each(const Plan *plan, const Split *split) {
  const Stage *stage = split->route->stage;
  if (!length_is_known(split->count) || split->is_repeated || split->kind == SPLIT_WITHIN ||
      stage_has(stage, DATASET_READER))
    return 0;
  int64_t each = 1;
  if (split->kind == SPLIT_POSITION && stage->depth)
    each = stage->depth == 1 && stage->hazard == HAZARD_REMAINDER ? stage->group_size : 0;
  bool has_dropped = false;
  for (const Route *route = split->route->below; route && each > 0; route = route->below)
    if (__builtin_mul_overflow(each, times_given(plan->pipeline, route->stage, &has_dropped),
                               &each))
      return 0;
  return each > 0 ? each : 0;
}

const int64_t *plan_count_records(const Plan *plan) {
  if (!plan->splits.count || plan->worker_count > (int64_t)(MOST_COUNTS / plan->splits.count))
    return NULL;
  int64_t *counts = ARENA_NEW(&plan->pipeline->arena, int64_t, (size_t)plan->worker_count);
  int64_t total = 0, all;
  for (size_t i = 0; i < plan->splits.count && keep_going(plan->pipeline->context); i++) {
    const Split *split = &plan->splits.items[i];
    int64_t each = records_each(plan, split);
    if (!each || __builtin_mul_overflow(each, split->count.most, &all) ||
        __builtin_add_overflow(total, all, &total))
      return NULL;
    for (int64_t worker = 0; worker < plan->worker_count; worker++)
      counts[worker] += each * split_share(plan, split, worker);
  }
  return counts;
}
