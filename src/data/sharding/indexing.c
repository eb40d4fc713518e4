#include "data/sharding/indexing.h"

// Goes upstream past the stages that pass the numbers on as they are.
static Stage *source_of_numbers(const Stage *stage) {
  Stage *above = stage_above(stage);
  while (above->use_count == 1 && above->input_count == 1 && !above->callees.count)
    above = stage_above(above);
  bool lists = above->op.kind == STAGE_TENSOR_SLICE && above->producer_count == 1;
  return above->use_count == 1 && !above->input_count && stage_is_in_main(above) &&
                 (lists || above->op.kind == STAGE_RANGE)
             ? above
             : NULL;
}

// array[i] casts the number and packs it into a vector.
static bool is_the_element(const Pipeline *pipeline, Value value, const Body *function) {
  for (int steps = 0; steps < 3; steps++) {
    const Node *node = (value = pipeline_origin(pipeline, value)).node;
    if (!node || !(node_is(node, "Cast") || node_is(node, "Pack"))) break;
    value = node_input(node, 0);
  }
  return value.node == function->arguments.items[0];
}

static bool takes_rows(Pipeline *pipeline, const Stage *stage) {
  const Node *node = stage->node;
  if (node_is(node, "StridedSlice")) return node_int(node, "shrink_axis_mask", 0) & 1;
  return node_has_trait(node, TRAIT_LOOKS_UP) && stage_int(pipeline, stage, "axis", 0) == 0;
}

static Value array_in(Pipeline *pipeline, const Stage *map, const Node *node) {
  const Stage *stage = stage_of(pipeline, node);
  if (!stage || !takes_rows(pipeline, stage) ||
      !is_the_element(pipeline, node_input(node, 1), map->function))
    return (Value){0};
  Value array = stage_resolve(pipeline, map, node_input(node, 0));
  return array.node && node_has_trait(array.node, TRAIT_CONSTANT) ? array : (Value){0};
}

void indexing_study(Pipeline *pipeline, const Stage *stage) {
  Stage *source = stage->function && stage->input_count == 1 && stage_element_size(stage) == 1
                      ? source_of_numbers(stage)
                      : NULL;
  if (!source) return;
  source->arrays = ARENA_NEW(&pipeline->arena, Value, stage->function->nodes.count + 1);
  if (!source->arrays) return;
  EACH_NODE (node, stage->function) {
    Value array = array_in(pipeline, stage, node);
    if (array.node) source->arrays[source->array_count++] = array;
  }
}
