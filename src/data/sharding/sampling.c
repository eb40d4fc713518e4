#include "data/sharding/sampling.h"

#include <math.h>

// Goes upstream past the stages that change neither which elements there are, nor their values.
// One that others use as well ends the search, so that no stage is passed twice.
static const Stage *skip_reordering(const Stage *stage) {
  while (stage->use_count <= 1 && stage_keeps_proportions(stage) && !stage->function &&
         stage->length.most > 0)
    stage = stage_above(stage);
  return stage;
}

static bool lists_every_choice(Pipeline *pipeline, const Stage *list, int64_t choice_count) {
  if (list->op.kind == STAGE_RANGE)
    return length_is_known(list->length) && list->length.most == choice_count &&
           stage_int(pipeline, list, "start", -1) == 0 && stage_int(pipeline, list, "step", 0) == 1;
  Tensor choices;
  if (list->op.kind != STAGE_TENSOR_SLICE ||
      !pipeline_constant(pipeline, node_input(list->node, 0), &choices) ||
      choices.dtype != DT_INT64)
    return false;
  bool *is_listed = ARENA_NEW(&pipeline->arena, bool, (size_t)choice_count);
  int64_t listed = 0;
  for (int64_t i = 0; is_listed && i < choices.count && i <= choices.stored; i++) {
    int64_t choice = tensor_int(&choices, i);
    if (choice < 0 || choice >= choice_count) return false;
    listed += !is_listed[choice];
    is_listed[choice] = true;
  }
  return listed == choice_count;
}

static Value input_of(const Pipeline *pipeline, const Stage *map, Value value, const char *op) {
  if (!value.node || !node_is(value.node, op)) return (Value){0};
  return stage_resolve(pipeline, map, node_input(value.node, 0));
}

// TensorFlow draws each choice as Squeeze(StatelessMultinomial(logits, 1, seed)).
static bool draws_every_choice(Pipeline *pipeline, const Stage *map, int64_t choice_count) {
  const Stage *result = function_result(pipeline, map->function);
  if (!result) return false;
  Value draw = input_of(pipeline, map, result->origin, "Squeeze");
  Value logits = input_of(pipeline, map, draw, "StatelessMultinomial");
  Value weights = input_of(pipeline, map, logits, "Log");
  Tensor tensor;
  if (!pipeline_constant(pipeline, weights.node ? weights : logits, &tensor) ||
      dtype_class(tensor.dtype) != DTYPE_FLOATING || tensor.count != choice_count)
    return false;
  for (int64_t i = 0; i < choice_count; i++) {
    double number = tensor_double(&tensor, i);
    if (!isfinite(number) || (weights.node && number <= 0)) return false;
  }
  return true;
}

bool sampling_exhausts_inputs(Pipeline *pipeline, const Stage *stage) {
  const Stage *selector = stage_input(stage, 0);
  if (!length_is_endless(selector->length)) return false;
  bool has_end = false;
  EACH_INPUT (index, stage) has_end |= !length_is_endless(stage_input(stage, index)->length);
  if (!has_end) return true;
  if (node_bool(stage->node, "stop_on_empty_dataset") && stage->input_count > 1) return false;
  selector = skip_reordering(selector);
  return selector->op.kind == STAGE_MAP
             ? draws_every_choice(pipeline, selector, stage->input_count)
             : lists_every_choice(pipeline, selector, stage->input_count);
}
