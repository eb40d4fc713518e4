#include "data/sharding/length.h"

#include "shapes/shapes.h"

// For a parameter that is not a constant.
#define UNSET INT64_MIN

static Length exactly(int64_t count) {
  return (Length){count, true};
}

static Length shorter(Length a, Length b) {
  return (Length){a.most < b.most ? a.most : b.most, a.is_exact && b.is_exact};
}

static Length at_most(Length input) {
  return (Length){input.most, false};
}

// For a stage of which one can say only that it goes on as long as its input does.
static Length if_endless(Length input) {
  return length_is_endless(input) ? input : LENGTH_UNKNOWN;
}

Length length_sum(Length a, Length b) {
  if (length_is_endless(a) || length_is_endless(b)) return LENGTH_ENDLESS;
  if (a.most >= INT64_MAX - b.most) return LENGTH_UNKNOWN;
  return (Length){a.most + b.most, a.is_exact && b.is_exact};
}

Length length_of_shard(Length whole, int64_t count, int64_t index) {
  if (whole.most == INT64_MAX) return whole;
  if (count < 1 || index < 0) return at_most(whole);
  return (Length){whole.most / count + (index < whole.most % count), whole.is_exact};
}

static Length repeated(Length input, int64_t count) {
  if (count == 0 || input.most == 0) return exactly(0);
  if (count == UNSET) return LENGTH_UNKNOWN;
  if (count < 0) return LENGTH_ENDLESS;
  if (input.most >= INT64_MAX / count) return if_endless(input);
  return (Length){input.most * count, input.is_exact};
}

static Length taken(Length input, int64_t count) {
  if (count == UNSET) return at_most(input);
  return count < 0 ? input : shorter(input, exactly(count));
}

static Length skipped(Length input, int64_t count) {
  if (count == UNSET) return at_most(input);
  if (count < 0) return exactly(0);
  if (input.most == INT64_MAX) return input;
  return (Length){input.most > count ? input.most - count : 0, input.is_exact};
}

static Length batched(Pipeline *pipeline, const Stage *stage, Length input) {
  int64_t size = stage_int(pipeline, stage, "batch_size", 0);
  // There are as many batches as elements with the first place in one, or with the last.
  return length_of_shard(input, size, stage_drops_remainder(pipeline, stage) ? size - 1 : 0);
}

static Length range_length(Pipeline *pipeline, const Stage *stage) {
  int64_t start = stage_int(pipeline, stage, "start", UNSET);
  int64_t stop = stage_int(pipeline, stage, "stop", UNSET);
  int64_t step = stage_int(pipeline, stage, "step", UNSET);
  if (start == UNSET || stop == UNSET || step == UNSET || step == 0) return LENGTH_UNKNOWN;
  if (step > 0 ? stop <= start : stop >= start) return exactly(0);
  uint64_t span = step > 0 ? (uint64_t)stop - (uint64_t)start : (uint64_t)start - (uint64_t)stop;
  uint64_t count = (span - 1) / (uint64_t)(step > 0 ? step : -step) + 1;
  // TensorFlow counts for ever with a range up to the largest number.
  return stop == INT64_MAX || count >= INT64_MAX ? LENGTH_ENDLESS : exactly((int64_t)count);
}

static Length slice_count(const Stage *stage) {
  for (uint32_t i = 0; i < stage->node->input_count; i++) {
    Shape shape = value_shape(node_input(stage->node, i));
    if (shape.rank > 0 && shape.dims[0] != DIM_UNKNOWN) return exactly(shape.dims[0]);
  }
  return LENGTH_UNKNOWN;
}

static Length list_length(const Stage *stage) {
  size_t width = attr_count(node_attr(stage->node, STR("output_types")));
  return width ? exactly((int64_t)(stage->node->input_count / width)) : LENGTH_UNKNOWN;
}

static Length combined(const Stage *stage, Length total, Length (*combine)(Length, Length)) {
  EACH_INPUT (index, stage) total = combine(total, stage_input(stage, index)->length);
  return total;
}

static Length sampled(const Stage *stage) {
  Length all = combined(stage, exactly(0), length_sum);
  Length choices = stage_input(stage, 0)->length;
  bool may_stop = node_bool(stage->node, "stop_on_empty_dataset") &&
                  !length_is_endless(combined(stage, LENGTH_ENDLESS, shorter));
  Length most = shorter(all, choices);
  return length_is_endless(most) && !may_stop ? most : at_most(most);
}

static Length expanded(const Pipeline *pipeline, const Stage *stage, Length input) {
  const Stage *part = function_result(pipeline, stage->function);
  return part && length_is_endless(part->length) ? LENGTH_ENDLESS : if_endless(input);
}

Length length_of(Pipeline *pipeline, const Stage *stage) {
  Length input = stage->input_count ? stage_input(stage, 0)->length : LENGTH_UNKNOWN;
  switch (stage->op.kind) {
  case STAGE_RANGE: return range_length(pipeline, stage);
  case STAGE_TENSOR: return exactly(1);
  case STAGE_TENSOR_SLICE: return slice_count(stage);
  case STAGE_LIST: return list_length(stage);
  case STAGE_RANDOM: return LENGTH_ENDLESS;
  case STAGE_ASSERT_CARDINALITY:
  case STAGE_CACHE:
  case STAGE_GLOBAL_SHUFFLE:
  case STAGE_SHUFFLE: return input;
  case STAGE_FILTER:
  case STAGE_IGNORE_ERRORS: return length_is_endless(input) ? input : at_most(input);
  case STAGE_TAKE_WHILE:
  case STAGE_UNIQUE: return at_most(input);
  case STAGE_REPEAT:
  case STAGE_SHUFFLE_AND_REPEAT: return repeated(input, stage_int(pipeline, stage, "count", UNSET));
  case STAGE_TAKE: return taken(input, stage_int(pipeline, stage, "count", UNSET));
  case STAGE_SKIP: return skipped(input, stage_int(pipeline, stage, "count", UNSET));
  case STAGE_SHARD:
    return length_of_shard(input, stage_int(pipeline, stage, "num_shards", 0),
                           stage_int(pipeline, stage, "index", UNSET));
  case STAGE_BATCH:
  case STAGE_MAP_AND_BATCH: return batched(pipeline, stage, input);
  case STAGE_ZIP: return combined(stage, LENGTH_ENDLESS, shorter);
  case STAGE_CONCATENATE: return combined(stage, exactly(0), length_sum);
  case STAGE_DIRECTED_INTERLEAVE: return sampled(stage);
  default: break;
  }
  if (stage_has(stage, DATASET_ONE_TO_ONE)) return input;
  if (stage_has(stage, DATASET_EXPANDS)) return expanded(pipeline, stage, input);
  return stage_has(stage, DATASET_ELEMENTWISE | DATASET_GROUPS) ? if_endless(input)
                                                                : LENGTH_UNKNOWN;
}
