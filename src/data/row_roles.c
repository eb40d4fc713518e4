#include "data/row_roles.h"

#include "data/axes.h"
#include "data/ragged_roles.h"
#include "shapes/shapes.h"

// For a number that is not known.
#define UNSET INT64_MIN

static Role role_if(bool holds, Role role) {
  return holds ? role : ROLE_MIXED;
}

static bool holds_records(Role role) {
  return role == ROLE_ROWS || role == ROLE_ENTRIES;
}

static Shape input_shape(const RoleQuestion *question, size_t index) {
  return value_shape(node_input(question->node, index));
}

// One element of an integer input, also of a stack whose other elements are not known.
static int64_t int_at(const Node *node, size_t input, size_t index) {
  Value value = node_input(node, input);
  if (value.node && node_is(value.node, "Pack") && value_shape(value).rank == 1) {
    value = node_input(value.node, index);
    index = 0;
  }
  size_t count;
  const int64_t *items = value.node ? value_known_ints(value, &count) : NULL;
  return items && index < count ? items[index] : UNSET;
}

static bool is_batch_size(const RoleQuestion *question, int64_t number) {
  return question->batch_size != DIM_UNKNOWN && number == question->batch_size;
}

// Whether broadcasting to this rank gives every row the same part of a shared value.
static bool is_same_for_each_row(Shape shape, int rank) {
  if (shape.rank == RANK_UNKNOWN) return false;
  return shape.rank == 0 || shape.rank < rank || (shape.rank == rank && shape.dims[0] == 1);
}

static Role role_of_elementwise(const RoleQuestion *question) {
  const Node *node = question->node;
  size_t first = 0;
  while (first + 1 < node->input_count && question->inputs[first] == ROLE_SHARED) first++;
  Role role = question->inputs[first];
  if (!holds_records(role))
    return role_if(node_is(node, "Cast") && dtype_is_index(node_type(node, "DstT")), role);
  int rank = input_shape(question, first).rank;
  for (size_t i = 0; i < node->input_count; i++) {
    Shape shape = input_shape(question, i);
    bool is_aligned = role == ROLE_ENTRIES || i == first || (rank > 0 && shape.rank == rank);
    if (question->inputs[i] == ROLE_SHARED ? !is_same_for_each_row(shape, rank)
                                           : question->inputs[i] != role || !is_aligned)
      return ROLE_MIXED;
  }
  return role;
}

// Shapes are taken apart and put together with the same ops as rows are.
static Role role_along_axes(const RoleQuestion *question) {
  const Node *node = question->node;
  Role first = question->inputs[0];
  if (inputs_are_shared(question, 1)) {
    if (first == ROLE_COUNT && node_is(node, "Pack")) return ROLE_SHAPE;
    if (first == ROLE_MULTIPLE && node_is(node, "Pack")) return ROLE_RUNS_SHAPE;
    if (first == ROLE_SHAPE && node_is(node, "Prod"))
      return role_if(value_shape(node_output((Node *)node, 0)).rank == 0, ROLE_MULTIPLE);
    if (first == ROLE_SHAPE && node_is(node, "ConcatV2")) return ROLE_SHAPE;
    if (first == ROLE_SHAPE && node_is(node, "Unpack"))
      return question->port == 0 ? ROLE_COUNT : ROLE_SHARED;
  }
  Axes axes;
  if (!node_axes(node, &axes)) return ROLE_MIXED;
  Role role = question->inputs[axes.first_operand];
  for (size_t i = 0; i < node->input_count; i++) {
    bool is_operand = i - axes.first_operand < axes.operand_count;
    if (question->inputs[i] != (is_operand ? role : ROLE_SHARED)) return ROLE_MIXED;
  }
  int rank = input_shape(question, axes.first_operand).rank;
  return role_if(holds_records(role) && axes_spare_first(node, &axes, rank), role);
}

static bool has_bit(const Node *node, const char *mask, int bit) {
  return node_int(node, mask, 0) >> bit & 1;
}

static Role role_of_shape_slice(const RoleQuestion *question) {
  const Node *node = question->node;
  Shape vector = input_shape(question, 0);
  int64_t begin = has_bit(node, "begin_mask", 0) ? 0 : int_at(node, 1, 0);
  if (begin == UNSET || int_at(node, 3, 0) != 1 || node_int(node, "ellipsis_mask", 0) ||
      node_int(node, "new_axis_mask", 0))
    return ROLE_MIXED;
  if (begin < 0 && (vector.rank != 1 || vector.dims[0] == DIM_UNKNOWN)) return ROLE_MIXED;
  if (begin < 0) begin += vector.dims[0];
  if (begin > 0) return ROLE_SHARED;
  if (has_bit(node, "shrink_axis_mask", 0)) return ROLE_COUNT;
  Shape part = value_shape(node_output((Node *)node, 0));
  return role_if(part.rank == 1 && part.dims[0] > 0, ROLE_SHAPE);
}

static Role role_of_shape_gather(const RoleQuestion *question) {
  size_t count;
  const int64_t *axes = value_known_ints(node_input(question->node, 1), &count);
  if (!axes || count == 0 || input_shape(question, 1).rank != 1) return ROLE_MIXED;
  for (size_t i = 1; i < count; i++)
    if (axes[i] < 1) return ROLE_MIXED;
  return axes[0] == 0 ? ROLE_SHAPE : role_if(axes[0] > 0, ROLE_SHARED);
}

static bool ellipsis_covers_first_axis(const RoleQuestion *question) {
  Shape begin = input_shape(question, 1);
  if (begin.rank != 1 || begin.dims[0] < 1 || begin.dims[0] > 32) return false;
  int sliced = 0;
  for (int i = 1; i < begin.dims[0]; i++) sliced += !has_bit(question->node, "new_axis_mask", i);
  return sliced == 0 || sliced < input_shape(question, 0).rank;
}

static bool strided_slice_keeps_rows(const RoleQuestion *question) {
  const Node *node = question->node;
  if (has_bit(node, "ellipsis_mask", 0)) return ellipsis_covers_first_axis(question);
  return !has_bit(node, "new_axis_mask", 0) && !has_bit(node, "shrink_axis_mask", 0) &&
         (has_bit(node, "begin_mask", 0) || int_at(node, 1, 0) == 0) &&
         has_bit(node, "end_mask", 0) && int_at(node, 3, 0) == 1;
}

static int64_t row_size(Shape shape) {
  return shape.rank > 0 ? shape_element_count((Shape){shape.rank - 1, shape.dims + 1}) : -1;
}

static bool reshape_keeps_rows(const RoleQuestion *question) {
  Shape result = value_shape(node_output((Node *)question->node, 0));
  return (row_size(result) > 0 && row_size(result) == row_size(input_shape(question, 0))) ||
         (result.rank > 0 && is_batch_size(question, result.dims[0]));
}

// The records stay in order, each in an equal part of the tensor.
static Role role_of_reshape(const RoleQuestion *question) {
  Role first = question->inputs[0], shape = question->inputs[1];
  if (first != ROLE_ROWS && first != ROLE_RUNS) return ROLE_MIXED;
  if (shape == ROLE_SHAPE) return ROLE_ROWS;
  if (shape != ROLE_SHARED) return role_if(shape == ROLE_RUNS_SHAPE, ROLE_RUNS);
  if (first == ROLE_ROWS && reshape_keeps_rows(question)) return ROLE_ROWS;
  int64_t rows = int_at(question->node, 1, 0);
  if (is_batch_size(question, rows)) return ROLE_ROWS;
  return role_if(question->batch_size > 0 && rows > 0 && rows % question->batch_size == 0,
                 ROLE_RUNS);
}

// For an op whose first input has rows, and whose others are shared.
static bool keeps_rows(const RoleQuestion *question) {
  const Node *node = question->node;
  if (node_has_trait(node, TRAIT_MAPS_ELEMENTS | TRAIT_PER_ROW)) return true;
  if (node_has_trait(node, TRAIT_ALONG_LAST_AXIS)) return input_shape(question, 0).rank > 1;
  if (node_has_trait(node, TRAIT_PADS)) return int_at(node, 1, 0) == 0 && int_at(node, 1, 1) == 0;
  if (node_is(node, "AdjustContrastv2")) return input_shape(question, 0).rank > 3;
  if (node_is(node, "MatMul")) return !node_bool(node, "transpose_a");
  if (node_is(node, "Reshape")) return reshape_keeps_rows(question);
  if (node_is(node, "StridedSlice")) return strided_slice_keeps_rows(question);
  if (node_is(node, "Tile")) return int_at(node, 1, 0) == 1;
  if (node_is(node, "Transpose")) return int_at(node, 1, 0) == 0;
  return node_is(node, "GatherV2") && node_int(node, "batch_dims", 0) == 0 &&
         int_at(node, 2, 0) > 0;
}

// For an op whose second input has something to do with the batch, and no later one.
static Role role_by_second_input(const RoleQuestion *question) {
  const Node *node = question->node;
  Role first = question->inputs[0], second = question->inputs[1];
  int64_t batch_dims = node_int(node, "batch_dims", 0);
  if (node_has_trait(node, TRAIT_LOOKS_UP)) {
    if (first == ROLE_ROWS) return role_if(second == ROLE_ROWS && batch_dims > 0, ROLE_ROWS);
    bool is_by_row = !node_named_input(node, "axis").node || int_at(node, 2, 0) == 0;
    return role_if(first == ROLE_SHARED && holds_records(second) && is_by_row && !batch_dims,
                   second);
  }
  if (first == ROLE_ROWS && second == ROLE_ROWS)
    return role_if(node_named_input(node, "transforms").node, ROLE_ROWS);
  if (second != ROLE_SHAPE) return ROLE_MIXED;
  int rank = value_shape(node_output((Node *)node, 0)).rank;
  return role_if(first == ROLE_SHARED && (node_is(node, "BroadcastTo") || node_is(node, "Tile")) &&
                     is_same_for_each_row(input_shape(question, 0), rank),
                 ROLE_ROWS);
}

static bool slice_keeps_rows(const RoleQuestion *question) {
  const Node *node = question->node;
  if (question->inputs[1] != ROLE_SHARED || int_at(node, 1, 0) != 0) return false;
  if (question->inputs[2] == ROLE_SHARED && int_at(node, 2, 0) == -1) return true;
  return question->inputs[0] == ROLE_ROWS &&
         (question->inputs[2] == ROLE_SHAPE ||
          (question->inputs[2] == ROLE_SHARED && is_batch_size(question, int_at(node, 2, 0))));
}

static Role role_of_dense(const RoleQuestion *question) {
  const Node *node = question->node;
  Role first = question->inputs[0];
  if (node_has_trait(node, TRAIT_ELEMENTWISE | TRAIT_JOINS_ALIKE))
    return role_of_elementwise(question);
  if (node_has_trait(node, TRAITS_NAME_AXES)) return role_along_axes(question);
  if (node_is(node, "Reshape") && node->input_count == 2 && first != ROLE_ENTRIES)
    return role_of_reshape(question);
  if (node_is(node, "Slice") && node->input_count == 3)
    return role_if(holds_records(first) && slice_keeps_rows(question), first);
  if (!inputs_are_shared(question, 1))
    return inputs_are_shared(question, 2) ? role_by_second_input(question) : ROLE_MIXED;
  if (node_is(node, "Rank")) return ROLE_SHARED;
  if (node_is(node, "Shape")) return role_if(first == ROLE_ROWS, ROLE_SHAPE);
  if (first == ROLE_SHAPE && node_is(node, "StridedSlice")) return role_of_shape_slice(question);
  if (first == ROLE_SHAPE && node_is(node, "GatherV2")) return role_of_shape_gather(question);
  if (first == ROLE_RUNS) return role_if(node_is(node, "MatMul") && keeps_rows(question), first);
  return role_if(holds_records(first) && keeps_rows(question), first);
}

Role role_of_output(RoleQuestion question) {
  const Node *node = question.node;
  if (node->input_count == 0) return ROLE_SHARED;
  if (node_has_trait(node, TRAIT_FILLS) && inputs_are_shared(&question, 1) &&
      (question.inputs[0] == ROLE_SHAPE || is_batch_size(&question, int_at(node, 0, 0))))
    return ROLE_ROWS;
  if (inputs_are_shared(&question, 0)) return ROLE_SHARED;
  if (node_has_trait(node, TRAIT_FORWARDS | TRAIT_COPIES))
    return (uint32_t)question.port < node->input_count ? question.inputs[question.port]
                                                       : ROLE_MIXED;
  Role role = role_of_dense(&question);
  return role == ROLE_MIXED ? role_of_ragged_part(&question) : role;
}
