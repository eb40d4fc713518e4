#include "data/sharding/pipeline.h"

enum { SHARD_HINT = -1 };

Value pipeline_origin(const Pipeline *pipeline, Value value) {
  const Stage *stage = stage_of(pipeline, value.node);
  return stage && value.port == 0 ? stage->origin : value;
}

bool pipeline_constant(Pipeline *pipeline, Value value, Tensor *tensor) {
  value = pipeline_origin(pipeline, value);
  Stage *stage = stage_of(pipeline, value.node);
  if (stage && stage->constant) {
    *tensor = *stage->constant;
    return true;
  }
  if (!value.node || !value_constant(&pipeline->arena, tensor, value)) return false;
  Tensor *copy = stage ? ARENA_NEW(&pipeline->arena, Tensor, 1) : NULL;
  if (copy) {
    *copy = *tensor;
    stage->constant = copy;
  }
  return true;
}

bool pipeline_int(Pipeline *pipeline, Value value, int64_t *result) {
  Tensor tensor;
  if (!pipeline_constant(pipeline, value, &tensor) || tensor.count == 0) return false;
  if (dtype_class(tensor.dtype) != DTYPE_SIGNED && tensor.dtype != DT_BOOL) return false;
  *result = tensor_int(&tensor, 0);
  return true;
}

int64_t stage_int(Pipeline *pipeline, const Stage *stage, const char *input, int64_t fallback) {
  int64_t result;
  return pipeline_int(pipeline, node_named_input(stage->node, input), &result) ? result : fallback;
}

bool stage_drops_remainder(Pipeline *pipeline, const Stage *stage) {
  if (node_named_input(stage->node, "drop_remainder").node)
    return stage_int(pipeline, stage, "drop_remainder", 1) != 0;
  return stage->op.kind == STAGE_WINDOW && node_bool(stage->node, "drop_remainder");
}

bool stage_is_hint(Pipeline *pipeline, const Stage *stage) {
  return stage->op.kind == STAGE_SHARD && stage_int(pipeline, stage, "num_shards", 0) == SHARD_HINT;
}

size_t stage_element_size(const Stage *stage) {
  size_t first, captured, count = stage->function->arguments.count;
  if (!node_input_range(stage->node, "other_arguments", &first, &captured)) return count;
  return captured < count ? count - captured : 0;
}

ArgumentSet stage_element_arguments(const Stage *stage) {
  size_t count = stage_element_size(stage);
  if (count == 0) return 0;
  ArgumentSet last = argument_set_of(count - 1);
  return last | (last - 1);
}

Value stage_argument(const Stage *stage, const Body *callee, size_t index) {
  const Node *node = stage->node;
  if (stage->op.kind == STAGE_NONE) {
    // A call, a cond or a loop passes its last inputs.
    size_t from_end = callee->arguments.count - index;
    return from_end <= node->input_count ? node_input(node, node->input_count - from_end)
                                         : (Value){0};
  }
  size_t element_size = stage->function ? stage_element_size(stage) : SIZE_MAX;
  return node_input(node, index < element_size ? 0 : 1 + index - element_size);
}

Value stage_resolve(const Pipeline *pipeline, const Stage *stage, Value value) {
  value = pipeline_origin(pipeline, value);
  const NodeList *arguments = &stage->function->arguments;
  for (size_t i = stage_element_size(stage); i < arguments->count; i++)
    if (arguments->items[i] == value.node)
      return pipeline_origin(pipeline, stage_argument(stage, stage->function, i));
  return value;
}
