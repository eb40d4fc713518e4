// Slice and StridedSlice.
#include "shapes/axis_range.h"
#include "shapes/rule.h"

#include <inttypes.h>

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

// The subscripts, as in x[1:, ..., newaxis, 0]. Bit i of a mask belongs to subscript i.
typedef struct {
  Ints begins, ends, steps;
  int count;
  uint64_t open_begins, open_ends, ellipses, new_axes, indices;
} Subscripts;

static bool has_bit(uint64_t mask, int position) {
  return mask >> position & 1;
}

// Each kind of subscript overrides the later ones. False when not even their number is known.
static bool read_subscripts(ShapeContext *c, Subscripts *subscripts) {
  int64_t count = DIM_UNKNOWN;
  for (size_t i = 1; i <= 3; i++)
    count = merge_dim(c, count, input_of_rank(c, i, 1).at[0], "the numbers of bounds and of steps");
  if (count < 0 || count >= MOST_INTS) return false;
  uint64_t used = ((uint64_t)1 << count) - 1;
  uint64_t ellipses = (uint64_t)node_int(c->node, "ellipsis_mask", 0) & used;
  *subscripts = (Subscripts){
      .begins = input_ints(c, 1),
      .ends = input_ints(c, 2),
      .steps = input_ints(c, 3),
      .count = (int)count,
      .open_begins = (uint64_t)node_int(c->node, "begin_mask", 0),
      .open_ends = (uint64_t)node_int(c->node, "end_mask", 0),
      .ellipses = ellipses,
      .new_axes = (uint64_t)node_int(c->node, "new_axis_mask", 0) & used & ~ellipses,
      .indices = (uint64_t)node_int(c->node, "shrink_axis_mask", 0),
  };
  return !(ellipses & (ellipses - 1)) || shapes_conflict(c, "there is more than one ellipsis");
}

static AxisRange index_cut(ShapeContext *c, int64_t size, int64_t index) {
  if (size < 0 || !int_is_known(index)) return (AxisRange){-1, 1, 1};
  if (index >= -size && index < size) return (AxisRange){index < 0 ? index + size : index, 1, 1};
  shapes_conflict(c, "index %" PRId64 " is outside an axis of size %" PRId64, index, size);
  return (AxisRange){-1, 1, 1};
}

static AxisRange range_cut(ShapeContext *c, int64_t size, const Subscripts *subscripts, int i) {
  int64_t step = int_at(&subscripts->steps, i);
  int64_t begin = int_at(&subscripts->begins, i), end = int_at(&subscripts->ends, i);
  if (step == 0) shapes_conflict(c, "a step is 0");
  if (size < 0 || size > INT64_MAX / 4 || step == 0 || !int_is_known(step))
    return (AxisRange){-1, 1, DIM_UNKNOWN};
  if (has_bit(subscripts->open_begins, i)) begin = step > 0 ? 0 : size;
  if (has_bit(subscripts->open_ends, i)) end = step > 0 ? size : -size - 1;
  if (!int_is_known(begin) || !int_is_known(end)) return (AxisRange){-1, 1, size ? DIM_UNKNOWN : 0};

  return range_between(begin, end, step, size);
}

void infer_strided_slice(ShapeContext *c) {
  Dims from = input_dims(c, 0), dims = SCALAR_DIMS;
  Subscripts subscripts;
  if (!dims_have_rank(from) || !read_subscripts(c, &subscripts)) return;
  int named = subscripts.count - __builtin_popcountll(subscripts.ellipses | subscripts.new_axes);
  if (named > from.rank) {
    shapes_conflict(c, "there are %d subscripts for a shape of rank %d", named, from.rank);
    return;
  }

  int axis = 0;
  AxisRange cut = {0, 1, dim_at(from, 0)};
  for (int i = 0; i < subscripts.count; i++) {
    if (has_bit(subscripts.ellipses, i)) {
      dims = dims_concat(dims, dims_range(from, axis, axis + from.rank - named));
      axis += from.rank - named;
    } else if (has_bit(subscripts.new_axes, i)) {
      dims = dims_append(dims, 1);
    } else if (has_bit(subscripts.indices, i)) {
      cut = index_cut(c, from.at[axis++], int_at(&subscripts.begins, i));
    } else {
      cut = range_cut(c, from.at[axis++], &subscripts, i);
      dims = dims_append(dims, cut.count);
    }
  }
  Ints elements = cut_elements(c, cut);
  output_ints(c, 0, dims_concat(dims, dims_range(from, axis, MOST_DIMS)), &elements);
}
