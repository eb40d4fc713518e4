#include "data/sharding/hazards.h"

#include "data/sharding/dataflow.h"
#include "data/sharding/grouping.h"
#include "data/sharding/sampling.h"
#include "graph/build.h"
#include "shapes/shapes.h"

enum { AUTOTUNE = -1 };

const char *hazard_text(Hazard hazard) {
  static const char *const texts[] = {
      [HAZARD_NONE] = "needs all of its input",
      [HAZARD_POSITION] = "depends on where an element stands among the others",
      [HAZARD_ZIP] = "pairs elements by their position",
      [HAZARD_WINDOW] = "makes windows that may overlap or leave elements out",
      [HAZARD_SAMPLING] = "may stop before each of its inputs is exhausted",
      [HAZARD_GROUPING] = "may depend on which records share a batch or a window",
      [HAZARD_WHOLE_GROUPS] = "makes groups of records that a later stage needs as they are",
      [HAZARD_REMAINDER] = "drops the records that come last",
      [HAZARD_ERRORS] = "ignores errors that cost other records than their own",
      [HAZARD_STATE] = "carries state from one element to the next",
      [HAZARD_SEEDED_CHOICE] = "chooses elements by a seeded sequence of random numbers",
      [HAZARD_ENDLESS_PARTS] = "opens endless datasets, and so may never reach some of its input",
  };
  return texts[hazard];
}

// Zips

// Goes upstream past the stages that keep every element in its place, and past one batch.
static const Stage *skip_in_place(Pipeline *pipeline, const Stage *stage) {
  while (stage_lets_split_pass(stage) && stage->input_count == 1 &&
         (stage_has(stage, DATASET_ONE_TO_ONE) || stage->op.kind == STAGE_CACHE ||
          (stage->op.kind == STAGE_BATCH && stage->depth == 1 && stage->group_size > 0 &&
           !stage_drops_remainder(pipeline, stage))))
    stage = stage_above(stage);
  return stage;
}

static bool slices_constants(const Stage *stage) {
  if (stage->op.kind != STAGE_TENSOR_SLICE || stage->input_count) return false;
  for (uint32_t i = 0; i < stage->producer_count; i++)
    if (!node_has_trait(stage_input(stage, i)->origin.node, TRAIT_CONSTANT)) return false;
  return length_is_known(stage->length);
}

static bool zips_constants(Pipeline *pipeline, const Stage *zip) {
  const Stage *first = skip_in_place(pipeline, stage_above(zip));
  EACH_INPUT (index, zip) {
    const Stage *input = stage_input(zip, index), *source = skip_in_place(pipeline, input);
    if (!(slices_constants(source) || (source->zips_constants && source->depth == 0)) ||
        source->use_count > 1 || source->length.most != first->length.most ||
        input->group_size != zip->group_size || input->depth != zip->depth)
      return false;
  }
  return true;
}

static bool is_endless_and_random(const Stage *stage) {
  if (!length_is_endless(stage->length)) return false;
  while (stage->use_count == 1 && stage->input_count == 1 && !stage->hazard)
    stage = stage_above(stage);
  return stage->op.kind == STAGE_RANDOM;
}

// An element may as well be paired with any seeds, as for a stateless augmentation.
static void leave_out_seeds(Stage *zip) {
  if (zip->input_count != 2) return;
  bool is_first = is_endless_and_random(stage_input(zip, 0));
  if (is_first == is_endless_and_random(stage_input(zip, 1))) return;
  zip->first_input = is_first;
  zip->input_count = 1;
}

// snapshot() numbers the elements to spread them over its files, and a map drops the numbers again.
static void leave_out_numbers(const Pipeline *pipeline, const Stage *map) {
  const Stage *snapshot = stage_above(map);
  if (!map->function || !stage_has(snapshot, DATASET_STORES) || snapshot->use_count != 1) return;
  Stage *zip = stage_above(snapshot);
  if (!zip || zip->op.kind != STAGE_ZIP || zip->input_count != 2 || zip->use_count != 1 ||
      stage_input(zip, 0)->op.kind != STAGE_RANGE ||
      !length_is_endless(stage_input(zip, 0)->length) ||
      (pipeline->uses[map->function->id].returned & argument_set_of(0)))
    return;
  zip->first_input = zip->input_count = 1;
  zip->hazard = HAZARD_NONE;
  stage_above(map)->fixed_depth = zip->fixed_depth = stage_above(zip)->fixed_depth;
}

// In a function, a zip may put the parts of one window together again.
static bool zips_in_step(const Pipeline *pipeline, const Stage *zip) {
  if (zip->input_count == 1 || zip->zips_constants) return true;
  if (pipeline->uses[zip->node->body->id].has_inner_function) return false;
  EACH_INPUT (index, zip) {
    const Stage *input = stage_input(zip, index);
    if (!input->arguments || input->depth != zip->depth) return false;
  }
  return true;
}

// Other stages

// The same seed may pick the other side of a split in another pipeline.
static bool chooses_by_seed(const Pipeline *pipeline, const Stage *stage) {
  if (stage->op.kind != STAGE_FILTER) return false;
  if (stage_has(stage, DATASET_RANDOM)) return dataset_is_seeded(stage->node);
  const Node *cause = deciding_nondeterminism(pipeline, stage);
  return cause && random_op_is_seeded(cause);
}

static bool starves_input(Pipeline *pipeline, const Stage *stage) {
  const Stage *part = function_result(pipeline, stage->function);
  if (!stage_has(stage, DATASET_EXPANDS) || !part || !length_is_endless(part->length)) return false;
  int64_t open_at_once = stage_int(pipeline, stage, "cycle_length", 1);
  return stage_above(stage)->length.most > open_at_once;
}

static bool elements_can_be_stacked(Pipeline *pipeline, const Stage *stage) {
  Attr types, shapes, item;
  if (!dataset_structure(&pipeline->arena, stage->origin, &types, &shapes) ||
      shapes.kind != ATTR_SHAPE)
    return false;
  for (AttrItems items = attr_items(types); attr_next(&items, &item);)
    if (attr_dtype(item) == DT_VARIANT || attr_dtype(item) == DT_RESOURCE) return false;
  for (AttrItems items = attr_items(shapes); attr_next(&items, &item);) {
    Shape shape;
    if (!attr_to_shape(&pipeline->arena, &shape, item) || shape_element_count(shape) < 0)
      return false;
  }
  return true;
}

// If every share but one is whole batches, the workers drop as many records as the whole does.
// After a shuffle those may be any. In a fixed order there must be none.
static bool can_deal_whole_batches(Pipeline *pipeline, const Stage *batch) {
  if (batch->group_size < 1 || !stage_drops_remainder(pipeline, batch)) return false;
  const Stage *top = stage_above(batch);
  bool may_drop_any = length_is_known(top->length) && top->length.most % batch->group_size == 0;
  for (; stage_lets_split_pass(top) && stage_keeps_proportions(top); top = stage_above(top))
    may_drop_any |= stage_shuffles(top);
  return may_drop_any && (top->hazard || !top->has_random_order) &&
         (length_is_known(top->length) || elements_can_be_stacked(pipeline, top));
}

static bool takes_all(Pipeline *pipeline, const Stage *stage) {
  int64_t count = stage_int(pipeline, stage, "count", 0);
  Length input = stage_above(stage)->length;
  // Workers may have more batches in all than the whole has.
  return count < 0 || (input.most <= count && input.most < INT64_MAX && !stage->depth);
}

static Hazard hazard_unless(bool is_safe, Hazard hazard) {
  return is_safe ? HAZARD_NONE : hazard;
}

static Hazard hazard_of_op(Pipeline *pipeline, const Stage *stage) {
  if (stage_is_in_main(stage) && stage_carries_state(pipeline, stage)) return HAZARD_STATE;
  switch (stage->op.kind) {
  case STAGE_TAKE: return hazard_unless(takes_all(pipeline, stage), HAZARD_POSITION);
  case STAGE_SKIP:
    return hazard_unless(stage_int(pipeline, stage, "count", 1) == 0, HAZARD_POSITION);
  case STAGE_SHARD:
    return hazard_unless(stage_int(pipeline, stage, "num_shards", 0) == 1, HAZARD_POSITION);
  case STAGE_ASSERT_CARDINALITY: // It can be dropped.
    return hazard_unless(stage_is_in_main(stage), HAZARD_POSITION);
  case STAGE_GLOBAL_SHUFFLE: return HAZARD_NONE;
  case STAGE_ZIP: return hazard_unless(zips_in_step(pipeline, stage), HAZARD_ZIP);
  case STAGE_IGNORE_ERRORS:
    return hazard_unless(!stage_above(stage)->spreads_errors, HAZARD_ERRORS);
  case STAGE_DIRECTED_INTERLEAVE:
    return hazard_unless(sampling_exhausts_inputs(pipeline, stage), HAZARD_SAMPLING);
  default: break;
  }
  if (stage->op.kind == STAGE_WINDOW && window_tile_size(pipeline, stage) <= 0)
    return HAZARD_WINDOW;
  if (stage_has(stage, DATASET_POSITIONAL)) return HAZARD_POSITION;
  if (chooses_by_seed(pipeline, stage)) return HAZARD_SEEDED_CHOICE;
  if (starves_input(pipeline, stage)) return HAZARD_ENDLESS_PARTS;
  return hazard_unless(!stage_is_in_main(stage) || !stage->input_count ||
                           !stage_drops_remainder(pipeline, stage),
                       HAZARD_REMAINDER);
}

static bool has_random_order(Pipeline *pipeline, const Stage *stage) {
  const Stage *part = function_result(pipeline, stage->function);
  for (uint32_t i = 0; i < stage->producer_count; i++)
    if (stage_input(stage, i)->has_random_order) return true;
  return stage_has(stage, DATASET_RANDOM | DATASET_EXTERNAL) || (part && part->has_random_order) ||
         deciding_nondeterminism(pipeline, stage) || stage_is_snapshot(stage) ||
         str_is(node_string(stage->node, "deterministic"), "false") ||
         stage_int(pipeline, stage, "cycle_length", 0) == AUTOTUNE;
}

static bool is_external(const Pipeline *pipeline, const Stage *stage) {
  const Stage *part = function_result(pipeline, stage->function), *above = stage_above(stage);
  return stage_has(stage, DATASET_EXTERNAL) || (part && part->is_external) ||
         (above && above->is_external);
}

static void trace_errors(Stage *stage) {
  EACH_INPUT (index, stage) {
    stage->may_fail |= stage_input(stage, index)->may_fail;
    stage->spreads_errors |= stage_input(stage, index)->spreads_errors;
  }
  stage->may_fail |= stage->callees.count || stage->is_from_files;
  stage->spreads_errors |= stage_has(stage, DATASET_GROUPS) || (stage->hazard && stage->may_fail);
}

// Groups that are made in a fixed order, and then shuffled, can be dealt out above the shuffle.
static void blame_maker_of_groups(Stage *stage) {
  Stage *maker = stage_above(stage);
  if (!maker->has_random_order || !stage_is_in_main(stage) ||
      stage->op.kind == STAGE_GROUP_BY_WINDOW)
    return;
  while (stage_lets_split_pass(maker) && stage_keeps_proportions(maker)) maker = stage_above(maker);
  if (maker->has_random_order) return;
  if (!maker->hazard || maker->hazard == HAZARD_REMAINDER) maker->hazard = HAZARD_WHOLE_GROUPS;
  stage->hazard = HAZARD_NONE;
}

void hazards_study(Pipeline *pipeline, Stage *stage) {
  if (stage->op.kind == STAGE_ZIP) leave_out_seeds(stage);
  if (stage->op.kind == STAGE_MAP) leave_out_numbers(pipeline, stage);
  Hazard of_groups = grouping_study(pipeline, stage);
  stage->zips_constants = stage->op.kind == STAGE_ZIP && zips_constants(pipeline, stage);
  stage->has_random_order = has_random_order(pipeline, stage);
  stage->is_external = is_external(pipeline, stage);
  stage->hazard = hazard_of_op(pipeline, stage);
  if (of_groups && (!stage->hazard || stage->hazard == HAZARD_REMAINDER)) stage->hazard = of_groups;
  if (stage->hazard == HAZARD_REMAINDER) {
    bool has_end = !length_is_endless(stage->length);
    stage->needs_whole_batches = has_end && can_deal_whole_batches(pipeline, stage);
    if (!has_end || stage->needs_whole_batches) stage->hazard = HAZARD_NONE;
  }
  if (stage->hazard || stage->fixed_depth > stage->depth) stage->fixed_depth = stage->depth;
  if (stage->hazard == HAZARD_GROUPING) blame_maker_of_groups(stage);
  trace_errors(stage);
}
