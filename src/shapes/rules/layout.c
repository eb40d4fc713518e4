// Ops that measure a shape, or give the same elements another one.
#include "shapes/rule.h"

#include <inttypes.h>

void infer_shape_of(ShapeContext *c) {
  for (size_t i = 0; i < c->node->input_count; i++) {
    int rank = shapes_input(c, i).rank;
    Ints sizes = {0};
    for (int axis = 0; axis < rank; axis++) ints_push(&sizes, input_size_element(c, i, axis));
    output_ints(c, i, DIMS(rank), &sizes);
  }
}

void infer_rank_of(ShapeContext *c) {
  output_ints(c, 0, SCALAR_DIMS, &(Ints){1, {int_from_dim(shapes_input(c, 0).rank)}});
}

void infer_size_of(ShapeContext *c) {
  int64_t size = dims_product(input_dims(c, 0));
  output_ints(c, 0, SCALAR_DIMS,
              &(Ints){1, {size <= INT32_MAX ? int_from_dim(size) : INT_UNKNOWN}});
}

static void keep_elements(ShapeContext *c, Dims dims) {
  Ints elements = input_ints(c, 0);
  output_ints(c, 0, dims, &elements);
}

// An unknown size that the new shape takes from the old one drops out of both element counts, as
// the batch does in Reshape(x, [Shape(x)[0], -1]).
static bool cancel_shared_sizes(const ShapeContext *c, Dims *from, Dims *to, const Ints *sizes) {
  bool cancelled = false;
  for (int axis = 0; axis < from->rank; axis++) {
    int64_t element = input_size_element(c, 0, axis);
    for (int i = 0; i < to->rank && from->at[axis] < 0 && element != INT_UNKNOWN; i++) {
      if (int_at(sizes, i) != element) continue;
      from->at[axis] = to->at[i] = 1;
      cancelled = true;
    }
  }
  return cancelled;
}

static void solve_missing_size(ShapeContext *c, Dims *dims, const Ints *sizes) {
  Dims from = input_dims(c, 0), to = *dims;
  bool cancelled = cancel_shared_sizes(c, &from, &to, sizes);
  int missing = -1;
  for (int i = 0; i < to.rank && missing < 0; i++)
    if (to.at[i] < 0) missing = i;
  if (missing >= 0) to.at[missing] = 1;
  int64_t count = dims_product(from), given = dims_product(to);
  // What was cancelled may be 0, and then only a -1 is bound to the other sizes.
  if (count < 0 || given < 0 || (cancelled && int_at(sizes, missing) != -1)) return;

  if (missing < 0)
    merge_dim(c, count, given, "the numbers of elements before and after");
  else if (given > 0 && count % given)
    shapes_conflict(c, "%" PRId64 " elements cannot be cut into parts of %" PRId64, count, given);
  else if (given > 0)
    dims->at[missing] = count / given;
}

void infer_reshape(ShapeContext *c) {
  Dims dims = input_as_dims(c, 1);
  Ints sizes = input_ints(c, 1);
  int wildcards = 0;
  for (int i = 0; i < sizes.count; i++) wildcards += sizes.at[i] == -1;
  if (wildcards > 1) shapes_conflict(c, "only one of the new sizes may be -1");
  solve_missing_size(c, &dims, &sizes);
  keep_elements(c, dims);
}

void infer_expand_dims(ShapeContext *c) {
  Dims dims = input_dims(c, 0);
  if (!dims_have_rank(dims)) return;
  int axis = resolve_axis(c, input_int(c, 1), dims.rank + 1);
  keep_elements(c, axis < 0 ? dims_of_rank(dims.rank + 1) : dims_splice(dims, axis, 0, DIMS(1)));
}

void infer_squeeze(ShapeContext *c) {
  Dims dims = input_dims(c, 0), kept = SCALAR_DIMS;
  Ints axes = attr_ints(c, "squeeze_dims");
  if (!dims_have_rank(dims) || !ints_are_known(&axes)) return;
  bool is_named[MOST_DIMS] = {0};
  for (int i = 0; i < axes.count; i++) {
    int axis = resolve_axis(c, axes.at[i], dims.rank);
    if (axis >= 0) is_named[axis] = true;
  }
  for (int axis = 0; axis < dims.rank; axis++) {
    int64_t size = dims.at[axis];
    if (axes.count == 0 && size < 0) return;
    if (is_named[axis] && size >= 0 && size != 1)
      shapes_conflict(c, "axis %d has size %" PRId64 ", and cannot be squeezed", axis, size);
    if (axes.count ? !is_named[axis] : size != 1) kept = dims_append(kept, size);
  }
  keep_elements(c, kept);
}

// The rank that the first input shares with the length of the second.
static Dims input_ranked_by_second(ShapeContext *c, const char *what) {
  Dims dims = input_dims(c, 0);
  int64_t rank = merge_dim(c, dims.rank, dim_at(input_dims(c, 1), 0), what);
  return dims_have_rank(dims) ? dims : dims_of_rank(rank);
}

void infer_transpose(ShapeContext *c) {
  Dims from = input_ranked_by_second(c, "the rank and the length of the permutation"), to = from;
  Ints order = input_ints(c, 1);
  bool is_taken[MOST_DIMS] = {0};
  for (int i = 0; i < from.rank; i++) {
    int axis = resolve_axis(c, int_at(&order, i), from.rank);
    to.at[i] = axis < 0 ? DIM_UNKNOWN : from.at[axis];
    if (axis >= 0 && is_taken[axis]) shapes_conflict(c, "the permutation repeats axis %d", axis);
    if (axis >= 0) is_taken[axis] = true;
  }
  output_dims(c, 0, from.rank <= 1 ? from : to);
}

void infer_tile(ShapeContext *c) {
  Dims dims = input_ranked_by_second(c, "the rank and the number of multiples");
  Ints multiples = input_ints(c, 1);
  for (int i = 0; i < dims.rank; i++) dims.at[i] = dim_multiply(dims.at[i], int_at(&multiples, i));
  output_dims(c, 0, dims);
}

void infer_pad(ShapeContext *c) {
  merge_dim(c, input_of_rank(c, 1, 2).at[1], 2, "the width of the paddings and a pair's");
  Dims dims = input_ranked_by_second(c, "the rank and the number of paddings");
  Ints paddings = input_ints(c, 1);
  for (int i = 0; i < paddings.count; i++)
    if (int_is_known(paddings.at[i]) && paddings.at[i] < 0)
      shapes_conflict(c, "a padding of %" PRId64 " is negative", paddings.at[i]);
  for (int64_t i = 0; i < dims.rank; i++)
    dims.at[i] =
        dim_add(dims.at[i], dim_add(int_at(&paddings, 2 * i), int_at(&paddings, 2 * i + 1)));
  output_dims(c, 0, dims);
}

void infer_set_dynamic_size(ShapeContext *c) {
  Dims dims = input_dims(c, 0);
  int axis = resolve_axis(c, input_int(c, 1), dims.rank);
  output_dims(c, 0,
              axis < 0 ? dims_of_rank(dims.rank) : dims_splice(dims, axis, 1, dims_of_rank(1)));
}

void infer_vectors(ShapeContext *c) {
  output_others(c, dims_of_rank(1));
}

void infer_broadcast_args(ShapeContext *c) {
  int64_t a = input_of_rank(c, 0, 1).at[0], b = input_of_rank(c, 1, 1).at[0];
  output_dims(c, 0, DIMS(a < 0 || b < 0 ? DIM_UNKNOWN : a > b ? a : b));
}
