#include "data/sharding/function_use.h"

ArgumentSet element_arguments(const Stage *stage) {
  size_t count = stage_element_size(stage);
  if (count == 0) return 0;
  ArgumentSet last = argument_set_of(count - 1);
  return last | (last - 1);
}

static ArgumentSet sources_of(const Pipeline *pipeline, Value value) {
  const Stage *stage = stage_of(pipeline, value.node);
  return stage ? stage->arguments : 0;
}

// The arguments of the caller's function from which these arguments of the callee come.
static ArgumentSet passed_as(const Pipeline *pipeline, const Stage *caller, const Body *callee,
                             ArgumentSet wanted) {
  ArgumentSet sources = 0;
  for (size_t i = 0; wanted && i < callee->arguments.count; i++)
    if (wanted & argument_set_of(i))
      sources |= sources_of(pipeline, stage_argument(caller, callee, i));
  return sources;
}

static bool slices_first_axis(Pipeline *pipeline, const Stage *stage) {
  const Node *node = stage->node;
  if ((node_int(node, "ellipsis_mask", 0) | node_int(node, "new_axis_mask", 0)) & 1) return false;
  int64_t stride = stage_int(pipeline, stage, "strides", 1);
  return !(node_int(node, "begin_mask", 0) & node_int(node, "end_mask", 0) & 1) ||
         (node_int(node, "shrink_axis_mask", 0) & 1) || (stride != 1 && stride != -1);
}

static bool has_argument_rows(const Stage *stage) {
  static const char *const row_by_row[] = {"Add",      "Cast",     "EnsureShape",    "FloorDiv",
                                           "FloorMod", "Identity", "Maximum",        "Minimum",
                                           "Mul",      "RealDiv",  "StringToNumber", "Sub"};
  bool is_given_rows = false;
  for (uint32_t i = 0; i < stage->producer_count; i++)
    is_given_rows |= stage_input(stage, i)->has_argument_rows;
  for (size_t i = 0; is_given_rows && i < COUNT_OF(row_by_row); i++)
    if (op_is_version_of(stage->node->op->name, str_from(row_by_row[i]))) return true;
  return stage->node->flags & NODE_ARGUMENT;
}

// Whether it takes some rows of its first input, and leaves the others.
static bool picks_rows(Pipeline *pipeline, const Stage *stage) {
  const Node *node = stage->node;
  int64_t first_row;
  if (node_is(node, "StridedSlice")) return slices_first_axis(pipeline, stage);
  if (node_is(node, "Unpack")) return node_int(node, "axis", 0) == 0;
  if (node_is(node, "Unique")) return true;
  if (node_is(node, "Slice"))
    return stage_int(pipeline, stage, "begin", 0) != 0 ||
           stage_int(pipeline, stage, "size", -1) >= 0;
  return op_is_version_of(node->op->name, STR("Gather")) &&
         stage_int(pipeline, stage, "axis", 0) == 0 &&
         pipeline_int(pipeline, node_input(node, 1), &first_row);
}

// Whether it gives elements for a group as a whole, rather than for the records in it.
static bool adds_elements(const Stage *stage) {
  if (stage_has(stage, DATASET_SOURCE))
    return !stage_has(stage, DATASET_READER) && stage->op.kind != STAGE_TENSOR &&
           stage->op.kind != STAGE_TENSOR_SLICE;
  EACH_INPUT (index, stage) {
    if (!stage_input(stage, index)->arguments) return true;
  }
  return false;
}

static void add_stage(Pipeline *pipeline, const Stage *stage, FunctionUse *use) {
  if (stage->hazard || stage_has(stage, DATASET_SINK) || adds_elements(stage))
    use->regrouped |= stage->arguments;
  if (stage->callees.count) use->has_inner_function = true;
  if (!stage_has(stage, DATASET_GROUPS) || !stage_drops_remainder(pipeline, stage)) return;
  if (use->dropping_batch && use->dropping_batch != stage->group_size)
    use->regrouped |= stage->arguments;
  use->dropping_batch = stage->group_size;
}

void function_use_add(Pipeline *pipeline, Stage *stage) {
  stage->has_argument_rows = has_argument_rows(stage);
  const Node *node = stage->node;
  FunctionUse *use = &pipeline->uses[node->body->id];
  Value first = pipeline_origin(pipeline, node_input(node, 0));
  if (stage_has(stage, DATASET_READER) || node_is(node, "ReadFile"))
    use->file_names |= sources_of(pipeline, first);
  if (stage->op.kind != STAGE_NONE)
    add_stage(pipeline, stage, use);
  else if (stage->producer_count && stage_input(stage, 0)->has_argument_rows &&
           picks_rows(pipeline, stage))
    use->regrouped |= sources_of(pipeline, first);

  for (size_t i = 0; i < stage->callees.count; i++) {
    const Body *callee = stage->callees.items[i];
    FunctionUse inner = pipeline->uses[callee->id];
    use->file_names |= passed_as(pipeline, stage, callee, inner.file_names);
    // What a stage's function does with the element shows in the stage's hazard.
    if (stage->function) inner.regrouped &= ~element_arguments(stage);
    use->regrouped |= passed_as(pipeline, stage, callee, inner.regrouped);
  }
}
