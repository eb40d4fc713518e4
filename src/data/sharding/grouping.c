#include "data/sharding/grouping.h"

#include "data/row_wise.h"

int64_t window_tile_size(Pipeline *pipeline, const Stage *stage) {
  int64_t size, shift, stride;
  bool is_constant = pipeline_int(pipeline, node_input(stage->node, 1), &size) &&
                     pipeline_int(pipeline, node_input(stage->node, 2), &shift) &&
                     pipeline_int(pipeline, node_input(stage->node, 3), &stride);
  return is_constant && size == shift && (stride == 1 || size == 1) ? size : 0;
}

// This leaves out the layers that the stage's function adds or takes away.
static void measure_groups(Pipeline *pipeline, Stage *stage) {
  EACH_INPUT (index, stage) {
    const Stage *input = stage_input(stage, index);
    if (input->depth > stage->depth) stage->depth = input->depth;
    if (!stage_has(stage, DATASET_GROUPS | DATASET_EXPANDS | DATASET_MERGES))
      stage->group_size = input->group_size;
  }
  if (stage->input_count == 1) stage->fixed_depth = stage_above(stage)->fixed_depth;
  switch (stage->op.kind) {
  case STAGE_GROUP_BY_WINDOW: break;
  case STAGE_REBATCH:
    stage->depth += stage->depth == 0;
    if (stage->fixed_depth == stage->depth) stage->fixed_depth--;
    break;
  case STAGE_UNBATCH:
    stage->depth -= stage->depth > 0;
    stage->group_size = 0;
    break;
  case STAGE_TENSOR: stage->depth += stage->input_count || stage->arguments; break;
  case STAGE_WINDOW:
    stage->depth++;
    stage->group_size = window_tile_size(pipeline, stage);
    break;
  default:
    stage->depth += stage_has(stage, DATASET_GROUPS) || node_is(stage->node, "Pack");
    if (stage_has(stage, DATASET_GROUPS))
      stage->group_size = stage_int(pipeline, stage, "batch_size", 0);
  }
}

// Whether a stage, in a function that gets a group, passes on each record of it and nothing else.
static bool passes_records(const RowStudy *rows, const Stage *stage, ArgumentSet group) {
  if (stage->hazard || stage_has(stage, DATASET_SINK)) return false;
  bool takes_rows = stage_has(stage, DATASET_READER) || stage->op.kind == STAGE_TENSOR ||
                    stage->op.kind == STAGE_TENSOR_SLICE;
  if (stage_has(stage, DATASET_SOURCE) && !takes_rows) return false;
  for (uint32_t i = 0; i < stage->producer_count; i++) {
    Role role = row_study_role(rows, node_input(stage->node, i));
    if (i - stage->first_input < stage->input_count) {
      const Stage *input = stage_input(stage, i);
      if (!(input->arguments & group) || (!stage_is_dataset(input) && role != ROLE_ROWS))
        return false;
    } else if (role != ROLE_SHARED && !(takes_rows && role == ROLE_ROWS)) {
      return false;
    }
  }
  return true;
}

// The function gets a group as the `count` arguments from `first` on, and gives a dataset.
static bool unpacks_group(Pipeline *pipeline, const Body *function, size_t first, size_t count,
                          FunctionUse *use) {
  const Stage *result = function_result(pipeline, function);
  if (!result || !(result->arguments & use->groups)) return false;
  if (!stage_is_dataset(result)) return result->origin.node->flags & NODE_ARGUMENT;
  RowStudy rows;
  bool keeps_records = row_study_open(&rows, function, first, count);
  EACH_NODE (node, function) {
    const Stage *stage = stage_of(pipeline, node);
    if (!stage || stage->op.kind == STAGE_NONE || !(stage->arguments & use->groups)) continue;
    keeps_records &= passes_records(&rows, stage, use->groups);
    use->drops_remainder |= stage_drops_remainder(pipeline, stage);
  }
  row_study_close(&rows);
  return keeps_records;
}

// Many stages may share a function, so the answer is kept.
static const FunctionUse *study_function(Pipeline *pipeline, const Stage *stage,
                                         const Body *function) {
  bool is_reduction = stage->op.kind == STAGE_GROUP_BY_WINDOW;
  ArgumentSet groups = is_reduction ? argument_set_of(1) : stage_element_arguments(stage);
  size_t count = is_reduction ? 1 : stage_element_size(stage);
  FunctionUse *use = &pipeline->uses[function->id];
  if (use->groups == groups) return use;
  use->groups = groups;
  use->keeps_records = is_reduction || stage_has(stage, DATASET_EXPANDS)
                           ? unpacks_group(pipeline, function, is_reduction, count, use)
                           : function_is_row_wise(function, count);
  return use;
}

// What is dropped from a whole group depends on which records are in it.
static bool drops_from_whole_groups(Pipeline *pipeline, const Stage *stage, const Body *function) {
  int64_t size = stage_above(stage)->group_size;
  if (stage->op.kind == STAGE_GROUP_BY_WINDOW) {
    const Stage *given = function_result(pipeline, node_function(stage->node, "window_size_func"));
    if (!given || !pipeline_int(pipeline, given->origin, &size)) size = 0;
  }
  int64_t batch_size = function_result(pipeline, function)->group_size;
  return batch_size > 0 && size % batch_size != 0;
}

Hazard grouping_study(Pipeline *pipeline, Stage *stage) {
  measure_groups(pipeline, stage);
  bool is_reduction = stage->op.kind == STAGE_GROUP_BY_WINDOW;
  int32_t depth = stage->input_count ? stage_above(stage)->depth + is_reduction : 0;
  int32_t free_depth = depth - stage->fixed_depth;
  if (free_depth == 0) return HAZARD_NONE;
  if (stage->op.kind == STAGE_FILTER) return HAZARD_GROUPING;
  const Body *function = is_reduction ? node_function(stage->node, "reduce_func") : stage->function;
  if (!function) return is_reduction ? HAZARD_GROUPING : HAZARD_NONE;

  const FunctionUse *use = study_function(pipeline, stage, function);
  bool unpacks = is_reduction || stage_has(stage, DATASET_EXPANDS);
  // Only the outermost layer has been looked at.
  if (!use->keeps_records || (free_depth > 1 && (!unpacks || use->has_inner_function)))
    return HAZARD_GROUPING;
  if (!unpacks) return HAZARD_NONE;
  stage->depth = depth - 1 + function_result(pipeline, function)->depth;
  if (!use->drops_remainder) return HAZARD_NONE;
  return drops_from_whole_groups(pipeline, stage, function) ? HAZARD_GROUPING : HAZARD_REMAINDER;
}
