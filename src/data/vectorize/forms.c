#include "data/vectorize/forms.h"

#include "data/axes.h"
#include "shapes/shapes.h"

bool value_can_be_batched(Value value) {
  Shape shape = value_shape(value);
  DType dtype = value_dtype(value);
  return shape_element_count(shape) >= 0 && shape.rank <= MOST_ELEMENT_RANK &&
         dtype != DT_INVALID && dtype != DT_RESOURCE && dtype != DT_VARIANT;
}

static Shape input_shape(const Node *node, size_t index) {
  return value_shape(node_input(node, index));
}

static Shape result_shape(const Node *node) {
  return value_shape(node_output((Node *)node, 0));
}

static BatchedForm form_if(bool holds, BatchedForm form) {
  return holds ? form : FORM_NONE;
}

// Whether the inputs outside the `count` from `first` on are shared.
static bool others_are_shared(const Node *node, const bool *is_batched, size_t first,
                              size_t count) {
  for (size_t i = 0; i < node->input_count; i++)
    if (is_batched[i] && i - first >= count) return false;
  return true;
}

static bool inputs_can_be_batched(const Node *node, size_t first, size_t count) {
  for (size_t i = first; i < first + count; i++)
    if (!value_can_be_batched(node_input(node, i))) return false;
  return true;
}

// Whether the inputs from the second up to `end` are known integers, for a few axes.
static bool has_known_settings(const Node *node, size_t end) {
  size_t count;
  for (size_t i = 1; i < end; i++)
    if (!value_known_ints(node_input(node, i), &count) || count >= MOST_AXES) return false;
  return true;
}

static bool broadcasts(const Node *node) {
  int rank = 0;
  for (size_t i = 0; i < node->input_count; i++)
    if (input_shape(node, i).rank > rank) rank = input_shape(node, i).rank;
  return inputs_can_be_batched(node, 0, node->input_count) && rank == result_shape(node).rank;
}

static bool joins_alike(const Node *node) {
  for (size_t i = 0; i < node->input_count; i++)
    if (input_shape(node, i).rank != 0 && !shape_equal(input_shape(node, i), result_shape(node)))
      return false;
  return true;
}

static bool moves_axes(const Node *node, const bool *is_batched) {
  Axes axes;
  return node_axes(node, &axes) &&
         others_are_shared(node, is_batched, axes.first_operand, axes.operand_count) &&
         inputs_can_be_batched(node, axes.first_operand, axes.operand_count);
}

static BatchedForm form_of_lookup(const Node *node, const bool *is_batched) {
  size_t count = 1;
  Value axis = node_named_input(node, "axis"), fallback = node_named_input(node, "default_value");
  const int64_t *along = axis.node ? value_known_ints(axis, &count) : NULL;
  if (node_int(node, "batch_dims", 0) || (axis.node && (!along || count != 1))) return FORM_NONE;
  if (is_batched[0])
    return form_if(along && others_are_shared(node, is_batched, 0, 1), FORM_GATHER);
  return form_if(others_are_shared(node, is_batched, 1, 1) && (!along || *along == 0) &&
                     (!fallback.node || value_shape(fallback).rank == 0),
                 FORM_SAME);
}

// Names are given for each example, so a batch would need more of them.
static bool parses_one_example(const Node *node) {
  return node_is(node, "ParseExampleV2") && input_shape(node, 0).rank == 0 &&
         shape_element_count(input_shape(node, 1)) == 0 && !node_int(node, "num_sparse", 0) &&
         !attr_count(node_attr(node, STR("ragged_value_types")));
}

static BatchedForm form_by_first_input(const Node *node) {
  Shape shape = input_shape(node, 0);
  if (node_has_trait(node, TRAIT_RESHAPES)) return FORM_RESHAPE;
  if (node_has_trait(node, TRAIT_MAPS_ELEMENTS) || parses_one_example(node)) return FORM_SAME;
  if (node_has_trait(node, TRAIT_ALONG_LAST_AXIS)) return form_if(shape.rank > 0, FORM_SAME);
  bool has_rows = shape.rank > 0 && shape_element_count(shape) > 0;
  // With several rows, a setting might be given for each.
  if (node_has_trait(node, TRAIT_PER_ROW))
    return shape.rank == 0 ? FORM_SAME : form_if(has_rows && shape.dims[0] == 1, FORM_ROWS);
  if (node_is(node, "MatMul"))
    return form_if(has_rows && !node_bool(node, "transpose_a"), FORM_ROWS);
  if (node_has_trait(node, TRAIT_PADS)) return form_if(has_known_settings(node, 2), FORM_PAD);
  if (node_is(node, "BroadcastTo")) return FORM_FILL;
  if (node_is(node, "EnsureShape")) return FORM_CHECK_SHAPE;
  if (!has_known_settings(node, node->input_count)) return FORM_NONE;
  if (node_is(node, "Slice")) return FORM_SLICE;
  if (node_is(node, "StridedSlice")) return FORM_STRIDED_SLICE;
  if (node_is(node, "Tile")) return FORM_TILE;
  return form_if(node_is(node, "Transpose"), FORM_TRANSPOSE);
}

static BatchedForm form_of_op(const Node *node, const bool *is_batched) {
  if (others_are_shared(node, is_batched, 0, 1)) {
    BatchedForm form = form_by_first_input(node);
    if (form) return form;
  }
  if (node_has_trait(node, TRAIT_FORWARDS | TRAIT_COPIES))
    return form_if(others_are_shared(node, is_batched, 0, 1) && node->input_count == 1, FORM_SAME);
  if (node_has_trait(node, TRAIT_ELEMENTWISE)) return form_if(broadcasts(node), FORM_BROADCAST);
  if (node_has_trait(node, TRAIT_JOINS_ALIKE)) return form_if(joins_alike(node), FORM_JOIN);
  if (node_has_trait(node, TRAITS_NAME_AXES))
    return form_if(moves_axes(node, is_batched), FORM_AXES);
  if (node_has_trait(node, TRAIT_LOOKS_UP)) return form_of_lookup(node, is_batched);
  return form_if(node_is(node, "Fill") && !is_batched[0], FORM_FILL);
}

// A batch of decode_raw fails when its rows differ in length, but then so would such a reshape.
static bool is_only_reshaped(const Node *node) {
  EACH_USE (use, node)
    if (use->port != PORT_CONTROL && !(node_is(use->consumer, "Reshape") && edge_index(use) == 0 &&
                                       value_can_be_batched(node_output(use->consumer, 0))))
      return false;
  return node_has_trait(node, TRAIT_PER_ROW) && input_shape(node, 0).rank == 0 && node->uses;
}

BatchedForm batched_form(const Node *node, const bool *is_batched) {
  if (node_expected_input_count(node) != node->input_count ||
      node_shape_conflict((Node *)node).text)
    return FORM_NONE;
  int64_t count = is_only_reshaped(node) ? 0 : node_output_count(node);
  for (int32_t port = 0; port < count; port++)
    if (!value_can_be_batched(node_output((Node *)node, port))) return FORM_NONE;
  return form_of_op(node, is_batched);
}

bool form_may_fail(const Node *node, BatchedForm form) {
  DType dtype = value_dtype(node_input(node, 0));
  switch (form) {
  case FORM_SAME: return !node_is(node, "Identity");
  // Text may be no number, and integers may be divided by zero.
  case FORM_BROADCAST:
    return dtype == DT_STRING || (node->input_count == 2 && !node_is_commutative(node) &&
                                  dtype_class(dtype) != DTYPE_FLOATING);
  case FORM_ROWS: return dtype == DT_STRING;
  default: return false;
  }
}
