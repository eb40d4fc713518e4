#include "data/sharding/lower.h"

#include "data/sharding/hazards.h"

// The next stage down, as long as it gets only this route's elements and each of them once.
static Route *next_down(const Route *route) {
  Route *below = route->below;
  if (!below || below->stage->input_count != 1 || below->stage->hazard) return NULL;
  return below->stage == route->endless && stage_repeats(below->stage) ? NULL : below;
}

// A shard loses count of the elements when its input raises an error and then goes on.
static bool loses_count(const Route *route) {
  return route->ignores_errors && route->stage->may_fail;
}

bool route_can_be_counted(const Route *route) {
  return !route->stage->has_random_order && !loses_count(route);
}

static void move_split(Split *split, Route *route) {
  split->kind = SPLIT_POSITION;
  split->route = route;
  split->count = route->stage->length;
  split->is_by_file = route->names_files;
}

// The highest place in the stage's function where every record has been read.
static Route *find_inner_route(const Plan *plan, const Route *outer) {
  Pipeline *pipeline = plan->pipeline;
  const Stage *stage = outer->stage;
  if (!stage_has(stage, DATASET_EXPANDS) || stage_above(stage)->depth) return NULL;
  for (uint32_t i = 1; i < stage->producer_count; i++)
    if (value_dtype(node_input(stage->node, i)) == DT_VARIANT) return NULL;
  Stage *result = function_result(pipeline, stage->function);
  Route *route = result ? ARENA_NEW(&pipeline->arena, Route, 1) : NULL;
  if (!route) return NULL;
  *route = (Route){.stage = result, .place = {stage->function->results.items[0], 0}};
  while (route && stage_lets_split_pass(route->stage) && route->stage->input_count == 1 &&
         (stage_repeats(route->stage) || !stage_multiplies(route->stage)) &&
         route->stage->op.kind != STAGE_IGNORE_ERRORS &&
         !stage_drops_remainder(pipeline, route->stage))
    route = route_up(pipeline, route, route->stage->first_input);
  return route && stage_is_dataset(route->stage) && route_can_be_counted(route) &&
                 route->stage->length.most >= plan->worker_count
             ? route
             : NULL;
}

bool split_move_to_more_elements(const Plan *plan, Split *split) {
  bool has_more = false;
  for (Route *route = split->route; route; route = next_down(route)) {
    if (plan->policy == POLICY_FILE && !route->names_files) break;
    // Each worker would drop other records there.
    if (route->stage->needs_whole_batches && route->stage->has_random_order) break;
    bool is_below_split = route != split->route;
    Route *inner = is_below_split ? find_inner_route(plan, route) : NULL;
    has_more |= stage_multiplies(route->stage) && (is_below_split || split->kind != SPLIT_POSITION);
    // One worker would run a generator alone. Below it, the user can state that its order is
    // shared.
    bool can_count = route->stage->is_external ? !loses_count(route) : route_can_be_counted(route);
    if (!inner && !(has_more && can_count && route->stage->length.most > split->count.most))
      continue;
    move_split(split, route);
    split->inner = inner;
    if (inner) split->kind = SPLIT_WITHIN;
    return true;
  }
  return false;
}

void split_move_below_filters(Split *split) {
  for (Route *route = next_down(split->route); route && !route->stage->has_random_order;
       route = next_down(route)) {
    const Stage *stage = route->stage;
    bool drops = stage->op.kind == STAGE_FILTER || stage->op.kind == STAGE_IGNORE_ERRORS;
    if (drops && route_can_be_counted(route)) move_split(split, route);
    if (stage_multiplies(stage) || stage->opens_files || stage->depth) return;
    if (!drops && stage->function && !route->endless) return;
  }
}
