// Slice and StridedSlice.
#include "shapes/rule.h"
#include "shapes/subscripts.h"

static Ints cut_elements(const ShapeContext *c, AxisRange cut) {
  Ints all = input_ints(c, 0), taken = {0};
  if (shapes_input(c, 0).rank != 1 || all.count < 0 || cut.first < 0) return taken;
  for (int64_t i = 0; i < cut.count && i < all.count; i++)
    ints_push(&taken, int_at(&all, cut.first + i * cut.step));
  return taken;
}

static AxisRange plain_cut(ShapeContext *c, int64_t size, int64_t first, int64_t count) {
  bool is_negative = (int_is_known(first) && first < 0) || (int_is_known(count) && count < -1);
  int64_t room = size < 0 ? DIM_UNKNOWN : size - (first > 0 ? first : 0);
  if (is_negative || (size >= 0 && (room < 0 || count > room)))
    shapes_conflict(c, "the slice reaches outside its input");
  if (count == -1) count = first >= 0 ? room : DIM_UNKNOWN;
  return (AxisRange){c->conflict.text ? -1 : first, 1, dim_from_int(count)};
}

void infer_slice(ShapeContext *c) {
  Dims from = input_dims(c, 0);
  int64_t rank = from.rank;
  for (size_t i = 1; i <= 2; i++)
    rank = merge_dim(c, rank, input_of_rank(c, i, 1).at[0], "the rank and the number of bounds");
  Ints firsts = input_ints(c, 1), counts = input_ints(c, 2);
  Dims dims = dims_of_rank(rank);
  AxisRange cut = {0};
  for (int i = 0; i < dims.rank; i++) {
    cut = plain_cut(c, dim_at(from, i), int_at(&firsts, i), int_at(&counts, i));
    dims.at[i] = cut.count;
  }
  Ints elements = cut_elements(c, cut);
  output_ints(c, 0, dims, &elements);
}

void infer_strided_slice(ShapeContext *c) {
  Dims from = input_dims(c, 0);
  if (!dims_have_rank(from)) return;
  int64_t count = DIM_UNKNOWN;
  for (size_t i = 1; i <= 3; i++)
    count = merge_dim(c, count, input_of_rank(c, i, 1).at[0], "the numbers of bounds and of steps");
  if (count < 0 || count > MOST_INTS) return;
  Subscripts subscripts = {
      .begins = input_ints(c, 1),
      .ends = input_ints(c, 2),
      .steps = input_ints(c, 3),
      .count = (int)count,
      .open_begins = (uint64_t)node_int(c->node, "begin_mask", 0),
      .open_ends = (uint64_t)node_int(c->node, "end_mask", 0),
      .ellipses = (uint64_t)node_int(c->node, "ellipsis_mask", 0),
      .new_axes = (uint64_t)node_int(c->node, "new_axis_mask", 0),
      .indices = (uint64_t)node_int(c->node, "shrink_axis_mask", 0),
  };
  Selection selection = {0};
  if (!subscripts_select(&selection, &subscripts, from)) {
    shapes_conflict(c, "%s", selection.fault);
    return;
  }
  Ints elements = cut_elements(c, selection.ranges[0]);
  output_ints(c, 0, selection.dims, &elements);
}
