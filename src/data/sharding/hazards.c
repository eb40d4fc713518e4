#include "data/sharding/hazards.h"

#include "data/sharding/function_use.h"
#include "data/sharding/noise.h"
#include "data/sharding/sampling.h"

const char *hazard_text(Hazard hazard) {
  static const char *const texts[] = {
      [HAZARD_NONE] = "is safe",
      [HAZARD_POSITION] = "depends on where an element stands among the others",
      [HAZARD_ZIP] = "pairs elements by their position",
      [HAZARD_WINDOW] = "makes windows that may overlap or leave elements out",
      [HAZARD_SAMPLING] = "may stop before each of its inputs is exhausted",
      [HAZARD_GROUPING] = "depends on which records share a batch or a window",
      [HAZARD_STORAGE] = "keeps its elements in files that the workers would share",
      [HAZARD_STATE] = "carries state from one element to the next",
      [HAZARD_SEEDED_CHOICE] = "chooses elements by a seeded sequence of random numbers",
      [HAZARD_ENDLESS_PARTS] = "opens endless datasets, and so may never reach some of its input",
  };
  return texts[hazard];
}

const Node *stage_state_change(Pipeline *pipeline, const Stage *stage) {
  return stage->callees.count ? callee_effect(&pipeline->effects, stage->node, EFFECT_WRITES_STATE)
                              : NULL;
}

static bool chooses_by_seed(const Pipeline *pipeline, const Stage *stage) {
  const Node *cause = filter_noise(pipeline, stage);
  if (!cause) return false;
  if (cause == stage->node) return dataset_is_seeded(cause);
  return node_own_effect(cause) == EFFECT_ADVANCES_GENERATOR || random_op_is_seeded(cause);
}

// The size of a window that starts where the last one ended; 0 for any other.
static int64_t tile_size(Pipeline *pipeline, const Stage *stage) {
  int64_t size, shift, stride;
  bool is_constant = pipeline_int(pipeline, node_input(stage->node, 1), &size) &&
                     pipeline_int(pipeline, node_input(stage->node, 2), &shift) &&
                     pipeline_int(pipeline, node_input(stage->node, 3), &stride);
  return is_constant && size == shift && (stride == 1 || size == 1) ? size : 0;
}

// In a function, a zip may put the parts of one window together again.
static bool zips_in_step(const Pipeline *pipeline, const Stage *stage) {
  if (stage->input_count == 1) return true;
  if (pipeline->uses[stage->node->body->id].has_inner_function) return false;
  EACH_INPUT (index, stage) {
    const Stage *input = stage_input(stage, index);
    if (!input->arguments || input->depth != stage->depth) return false;
  }
  return true;
}

static bool starves_input(Pipeline *pipeline, const Stage *stage) {
  const Stage *part = function_result(pipeline, stage->function);
  if (!stage_has(stage, DATASET_EXPANDS) || !part || !length_is_endless(part->length)) return false;
  int64_t open_at_once = stage_int(pipeline, stage, "cycle_length", 1);
  return stage_input(stage, 0)->length.most > open_at_once;
}

static Hazard hazard_unless(bool is_safe, Hazard hazard) {
  return is_safe ? HAZARD_NONE : hazard;
}

static Hazard hazard_of_op(Pipeline *pipeline, const Stage *stage) {
  switch (stage->op.kind) {
  case STAGE_TAKE:
    return hazard_unless(stage_int(pipeline, stage, "count", 0) < 0, HAZARD_POSITION);
  case STAGE_SKIP:
    return hazard_unless(stage_int(pipeline, stage, "count", 1) == 0, HAZARD_POSITION);
  case STAGE_SHARD:
    return hazard_unless(stage_int(pipeline, stage, "num_shards", 0) == 1, HAZARD_POSITION);
  case STAGE_ASSERT_CARDINALITY: // It can be dropped.
    return hazard_unless(stage_is_in_main(stage), HAZARD_POSITION);
  case STAGE_ZIP: return hazard_unless(zips_in_step(pipeline, stage), HAZARD_ZIP);
  case STAGE_WINDOW: return hazard_unless(tile_size(pipeline, stage) > 0, HAZARD_WINDOW);
  case STAGE_DIRECTED_INTERLEAVE:
    return hazard_unless(sampling_exhausts_inputs(pipeline, stage), HAZARD_SAMPLING);
  default: break;
  }
  if (stage_has(stage, DATASET_POSITIONAL)) return HAZARD_POSITION;
  if (stage_has(stage, DATASET_STORES) && dataset_uses_files(stage->node)) return HAZARD_STORAGE;
  if (stage_state_change(pipeline, stage)) return HAZARD_STATE;
  if (chooses_by_seed(pipeline, stage)) return HAZARD_SEEDED_CHOICE;
  return hazard_unless(!starves_input(pipeline, stage), HAZARD_ENDLESS_PARTS);
}

// Batches and windows. Sharding changes which records share one, so what follows must not care.

static bool gives_only_scalars(Pipeline *pipeline, const Node *node) {
  Attr item;
  for (AttrItems types = attr_items(node_attr(node, STR("output_types")));
       attr_next(&types, &item);)
    if (item.type == DT_VARIANT) return false;
  Shape shape;
  for (AttrItems shapes = attr_items(node_attr(node, STR("output_shapes")));
       attr_next(&shapes, &item);)
    if (!attr_is(item, ATTR_SHAPE) || !attr_to_shape(&pipeline->arena, &shape, item) ||
        shape.rank != 0)
      return false;
  return true;
}

static bool returns_group(const Pipeline *pipeline, const Body *function, ArgumentSet group) {
  const Stage *result = function_result(pipeline, function);
  return result && (result->origin.node->flags & NODE_ARGUMENT) && (result->arguments & group);
}

// Whether the dataset that `function` makes of a group holds each record of it, however it is cut.
static bool unpacks_group(const Pipeline *pipeline, const Body *function, ArgumentSet group,
                          int32_t depth, int64_t size) {
  const Stage *result = function_result(pipeline, function);
  if (!result || !stage_is_dataset(result) || !(result->arguments & group)) return false;
  const FunctionUse *use = &pipeline->uses[function->id];
  if (use->dropping_batch > 0 && size % use->dropping_batch != 0) return false;
  return !(use->regrouped & group) && !(depth > 1 && use->has_inner_function);
}

static bool reduces_each_window(Pipeline *pipeline, Stage *stage) {
  const Body *reduce = node_function(stage->node, "reduce_func");
  if (returns_group(pipeline, reduce, argument_set_of(1))) return true;
  const Stage *size = function_result(pipeline, node_function(stage->node, "window_size_func"));
  int64_t window_size = 0;
  if (size) pipeline_int(pipeline, size->origin, &window_size);
  if (!unpacks_group(pipeline, reduce, argument_set_of(1), stage->depth + 1, window_size))
    return false;
  stage->depth += function_result(pipeline, reduce)->depth;
  return true;
}

static bool ignores_grouping(Pipeline *pipeline, Stage *stage) {
  if (stage->op.kind == STAGE_GROUP_BY_WINDOW) return reduces_each_window(pipeline, stage);
  if (!stage->input_count) return true;
  const Stage *input = stage_input(stage, stage->first_input);
  if (input->depth == 0) return true;
  if (stage->op.kind == STAGE_FILTER) return false;
  if (!stage->function) return true;
  ArgumentSet element = element_arguments(stage);
  if (!stage_has(stage, DATASET_EXPANDS))
    return !(pipeline->uses[stage->function->id].regrouped & element) &&
           !gives_only_scalars(pipeline, stage->node);

  if (!returns_group(pipeline, stage->function, element) &&
      !unpacks_group(pipeline, stage->function, element, input->depth, input->group_size))
    return false;
  stage->depth += function_result(pipeline, stage->function)->depth - 1;
  return true;
}

// But for what functions add or take away.
static void measure_groups(Pipeline *pipeline, Stage *stage) {
  EACH_INPUT (index, stage) {
    const Stage *input = stage_input(stage, index);
    if (input->depth > stage->depth) stage->depth = input->depth;
    if (stage->input_count == 1 && !stage_has(stage, DATASET_GROUPS | DATASET_EXPANDS))
      stage->group_size = input->group_size;
  }
  switch (stage->op.kind) {
  case STAGE_GROUP_BY_WINDOW:
  case STAGE_REBATCH: break;
  case STAGE_UNBATCH:
    stage->depth -= stage->depth > 0;
    stage->group_size = 0;
    break;
  case STAGE_TENSOR: stage->depth += stage->input_count || stage->arguments; break;
  case STAGE_WINDOW:
    stage->depth++;
    stage->group_size = tile_size(pipeline, stage);
    break;
  default:
    stage->depth += stage_has(stage, DATASET_GROUPS) || node_is(stage->node, "Pack");
    if (stage_has(stage, DATASET_GROUPS))
      stage->group_size = stage_int(pipeline, stage, "batch_size", 0);
  }
}

void hazards_study(Pipeline *pipeline, Stage *stage) {
  if (stage_is_dataset(stage)) {
    measure_groups(pipeline, stage);
    stage->hazard = hazard_of_op(pipeline, stage);
    if (!ignores_grouping(pipeline, stage) && !stage->hazard) stage->hazard = HAZARD_GROUPING;
    stage->reads_files = stage->function && (pipeline->uses[stage->function->id].file_names &
                                             element_arguments(stage));
  }
  if (!stage_is_in_main(stage)) function_use_add(pipeline, stage);
}
