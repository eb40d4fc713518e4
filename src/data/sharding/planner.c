// The search goes upstream from the end, and puts a split wherever it can go no further. Then the
// splits that have too little to deal out move down again, to where there is more.
#include "data/sharding/planner.h"

#include "data/sharding/hazards.h"
#include "data/sharding/length.h"
#include "data/sharding/lower.h"

#include <inttypes.h>
#include <stdlib.h>

// Shares of this many differ by no more than a tenth.
enum { EVEN_ENOUGH = 10 };

// The size of the batches whose remainder would be dropped from each share; 0 if there are none.
static int64_t dropping_batch_size(const Plan *plan, const Route *route) {
  return plan->policy == POLICY_AUTO && plan->worker_count > 1 ? route->batch_size : 0;
}

static bool can_pass(const Plan *plan, const Route *route) {
  const Stage *stage = route->stage;
  if (plan->policy == POLICY_DATA) return false;
  if (dropping_batch_size(plan, route) && !stage_keeps_proportions(stage)) return false;
  if (stage_lets_split_pass(stage)) return true;
  StageKind kind = stage->op.kind;
  return plan->policy == POLICY_FILE && stage->is_from_files && stage->input_count &&
         stage->use_count == 1 &&
         (stage->hazard != HAZARD_POSITION || kind == STAGE_TAKE || kind == STAGE_SKIP ||
          kind == STAGE_SHARD);
}

static Split split_at(const Plan *plan, Route *route) {
  const Stage *stage = route->stage;
  Split split = {SPLIT_POSITION, route, route, .count = stage->length,
                 .is_by_file = route->names_files};
  if (plan->policy == POLICY_DATA || stage->use_count > 1 || stage->hazard) return split;
  // Batches are counted in elements, which the rows of a table may not be.
  if (dropping_batch_size(plan, route) && (stage->depth || stage_multiplies(stage))) return split;
  split.table = stage->op.kind == STAGE_TENSOR ? NULL : table_open(plan->pipeline, stage);
  bool is_reader = stage_has(stage, DATASET_READER);
  if (split.table) {
    split.kind = SPLIT_ROWS;
    split.count = (Length){split.table->row_count, true};
  } else if (is_reader && stage->producer_count &&
             !node_named_input(stage->node, "byte_offsets").node) {
    split.kind = SPLIT_NAMES;
  }
  split.is_by_file |= split.kind != SPLIT_POSITION && stage->is_from_files;
  return split;
}

static void find_splits(Plan *plan) {
  Pipeline *pipeline = plan->pipeline;
  Route *end = ARENA_NEW(&pipeline->arena, Route, 1);
  if (!end) return;
  *end = (Route){.stage = vec_last(&pipeline->order)};
  vec_push(pipeline->context, &plan->routes, end);
  for (size_t i = 0; i < plan->routes.count && keep_going(pipeline->context); i++) {
    Route *route = plan->routes.items[i];
    bool is_marker = i == 0 && plan->worker_count > 1;
    if (!is_marker && !can_pass(plan, route)) {
      vec_push(pipeline->context, &plan->splits, split_at(plan, route));
      continue;
    }
    EACH_INPUT (index, route->stage)
      vec_push(pipeline->context, &plan->routes, route_up(pipeline, route, index));
  }
}

// Splits whose shares add up: they count the same unit, and are repeated together or not at all.
typedef struct {
  Split *first, *end;
} Pool;

static bool has_enough(const Plan *plan, Pool pool) {
  Length total = {0, true};
  for (Split *split = pool.first; split < pool.end; split++) {
    Length count = split->count;
    int64_t batch_size = dropping_batch_size(plan, split->route);
    // One worker gets the remainder, and so each of its records less often.
    if (batch_size && split->origin->endless &&
        count.most % batch_size > count.most / plan->worker_count / EVEN_ENOUGH)
      return false;
    if (batch_size) count.most /= batch_size;
    total = length_sum(total, count);
  }
  int64_t each = total.most / plan->worker_count;
  bool is_even = each >= EVEN_ENOUGH || (total.is_exact && total.most % plan->worker_count == 0);
  return total.most == 0 ? !pool.first->count.most
                         : each && (is_even || !pool.first->origin->endless);
}

static bool repeat_for_each_worker(const Plan *plan, Split *split) {
  bool gives_rows = !stage_multiplies(split->route->stage) && route_can_be_counted(split->route);
  if (split->kind != SPLIT_POSITION && !(split->kind == SPLIT_ROWS && gives_rows))
    return node_fail(split->origin->stage->node, STATUS_DECLINED,
                     "it cannot be shared evenly among %" PRId64 " workers, and an endless repeat "
                     "would give some records more weight; repeat a finite number of times",
                     plan->worker_count);
  split->kind = SPLIT_POSITION;
  split->is_by_file = false;
  return split->is_repeated = true;
}

static void even_out(const Plan *plan, Pool pool) {
  if (has_enough(plan, pool)) return;
  bool has_moved = false;
  for (Split *split = pool.first; split < pool.end; split++)
    has_moved |= split_move_to_more_elements(plan, split);
  if (plan->policy == POLICY_FILE || !pool.first->origin->endless) return;
  if (has_moved && has_enough(plan, pool)) return;
  for (Split *split = pool.first; split < pool.end; split++) repeat_for_each_worker(plan, split);
}

// Each split starts with the worker after the one that the last ended with.
static void deal(const Plan *plan, Pool pool) {
  int64_t next = 0;
  for (Split *split = pool.first; split < pool.end; split++) {
    if (split->is_repeated || split->kind == SPLIT_WITHIN) continue;
    int64_t batch_size = dropping_batch_size(plan, split->route), count = split->count.most;
    int64_t each = count / plan->worker_count, extra = count % plan->worker_count;
    bool is_counted = length_is_known(split->count);
    if (batch_size > 1 && (!is_counted || each % batch_size || extra > 1))
      split->batch_size = batch_size;
    if (split->batch_size || !is_counted) continue;
    split->first_worker = next;
    next = (int64_t)(((uint64_t)next + (uint64_t)extra) % (uint64_t)plan->worker_count);
  }
}

static int compare_pools(const Split *a, const Split *b) {
  const Stage *first = a->origin->endless, *second = b->origin->endless;
  int order = COMPARE(first ? first->position + 1 : 0, second ? second->position + 1 : 0);
  return order ? order : COMPARE(a->is_by_file, b->is_by_file);
}

// Workers may also have their sources in another order, as when each file is a dataset of its own.
static int compare_splits(const void *first, const void *second) {
  const Split *a = first, *b = second;
  int order = compare_pools(a, b);
  if (!order) order = COMPARE(a->key, b->key);
  return order ? order : COMPARE(a->origin->stage->position, b->origin->stage->position);
}

static void share_out(Plan *plan) {
  Split *splits = plan->splits.items, *end = splits + plan->splits.count;
  for (Split *split = splits; split < end; split++) {
    split->key =
        split->table ? table_fingerprint(split->table, false) : (uint64_t)split->count.most;
    if (split->kind == SPLIT_POSITION && plan->policy == POLICY_AUTO)
      split_move_below_filters(split);
  }
  qsort(splits, plan->splits.count, sizeof *splits, compare_splits);
  for (Pool pool = {splits, splits}; pool.first < end; pool.first = pool.end) {
    while (pool.end < end && compare_pools(pool.first, pool.end) == 0) pool.end++;
    even_out(plan, pool);
    if (plan->policy == POLICY_AUTO) deal(plan, pool);
  }
}

bool plan_make(Plan *plan) {
  Context *context = plan->pipeline->context;
  find_splits(plan);
  if (!failed(context) && plan->policy != POLICY_DATA) share_out(plan);
  for (size_t i = 0; i < plan->splits.count && !failed(context); i++)
    for (Route *route = plan->splits.items[i].route->below; route && !route->is_split;
         route = route->below)
      route->is_split = true;
  return !failed(context);
}
