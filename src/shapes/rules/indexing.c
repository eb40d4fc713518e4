// Ops that take or give indices, sparse tensors among them.
#include "shapes/rule.h"

#include <inttypes.h>

static Dims gathered_dims(ShapeContext *c, Dims params, int64_t wanted_axis, int64_t batch_rank) {
  Dims indices = input_dims(c, 1);
  if (params.rank == 0) shapes_conflict(c, "there is nothing to gather from a scalar");
  if (params.rank < 1 || !dims_have_rank(indices) || !int_is_known(batch_rank)) return ANY_DIMS;
  if (batch_rank < 0) batch_rank += indices.rank;
  if (batch_rank < 0 || batch_rank > indices.rank) {
    shapes_conflict(c, "'batch_dims' exceeds the rank of the indices");
    return ANY_DIMS;
  }
  Dims picks = dims_range(indices, batch_rank, MOST_DIMS);
  int axis = resolve_axis(c, wanted_axis, params.rank);
  if (axis < 0) return dims_of_rank(params.rank - 1 + picks.rank);
  return axis < batch_rank ? ANY_DIMS : dims_splice(params, axis, 1, picks);
}

static void gather_along(ShapeContext *c, int64_t axis) {
  Dims params = input_dims(c, 0);
  Ints all = input_ints(c, 0), picked = input_ints(c, 1);
  for (int i = 0; i < picked.count; i++) picked.at[i] = int_at(&all, picked.at[i]);
  Dims dims = gathered_dims(c, params, axis, node_int(c->node, "batch_dims", 0));
  output_ints(c, 0, dims, params.rank == 1 ? &picked : NULL);
}

void infer_gather(ShapeContext *c) {
  gather_along(c, 0);
}

void infer_gather_v2(ShapeContext *c) {
  gather_along(c, input_int(c, 2));
}

void infer_gather_from_variable(ShapeContext *c) {
  int64_t batch_rank = node_int(c->node, "batch_dims", 0);
  if (batch_rank >= 0)
    output_dims(c, 0, gathered_dims(c, input_held(c, 0), batch_rank, batch_rank));
}

static void gather_slices(ShapeContext *c, Dims params) {
  Dims indices = input_of_least_rank(c, 1, 1);
  int64_t depth = dim_at(indices, -1);
  if (depth < 0 || !dims_have_rank(params)) return;
  if (depth > params.rank)
    shapes_conflict(c, "indices of length %" PRId64 " exceed rank %d", depth, params.rank);
  else
    output_dims(c, 0, dims_splice(params, 0, depth, dims_range(indices, 0, indices.rank - 1)));
}

void infer_gather_nd(ShapeContext *c) {
  gather_slices(c, input_dims(c, 0));
}

void infer_gather_nd_from_variable(ShapeContext *c) {
  gather_slices(c, input_held(c, 0));
}

void infer_one_hot(ShapeContext *c) {
  Dims dims = input_dims(c, 0);
  if (!dims_have_rank(dims)) return;
  int axis = resolve_axis(c, node_int(c->node, "axis", INT_UNKNOWN), dims.rank + 1);
  if (axis >= 0) output_dims(c, 0, dims_splice(dims, axis, 0, DIMS(input_int(c, 1))));
}

void infer_where(ShapeContext *c) {
  output_dims(c, 0, DIMS(DIM_UNKNOWN, shapes_input(c, 0).rank));
}

void infer_unique(ShapeContext *c) {
  output_dims(c, 0, dims_of_rank(1));
  output_dims(c, 1, input_of_rank(c, 0, 1));
  output_others(c, dims_of_rank(1));
}

static void keep_top(ShapeContext *c, int64_t k) {
  Dims dims = input_of_least_rank(c, 0, 1);
  int64_t size = dim_at(dims, -1);
  if (size >= 0 && k > size)
    shapes_conflict(c, "there are no top %" PRId64 " among %" PRId64, k, size);
  output_others(c, dims_splice(dims, dims.rank - 1, 1, DIMS(k)));
}

void infer_top_k(ShapeContext *c) {
  keep_top(c, node_int(c->node, "k", -1));
}

void infer_top_k_v2(ShapeContext *c) {
  keep_top(c, input_int(c, 1));
}

void infer_in_top_k(ShapeContext *c) {
  int64_t batch = input_of_rank(c, 0, 2).at[0];
  output_dims(c, 0, DIMS(merge_dim(c, batch, input_of_rank(c, 1, 1).at[0], "the batch sizes")));
}

void infer_segments(ShapeContext *c) {
  output_dims(c, 0, dims_splice(input_of_least_rank(c, 0, 1), 0, 1, dims_of_rank(1)));
}

void infer_counted_segments(ShapeContext *c) {
  output_dims(c, 0, dims_splice(input_of_least_rank(c, 0, 1), 0, 1, DIMS(input_int(c, 3))));
}

void infer_unsorted_segments(ShapeContext *c) {
  Dims ids = input_dims(c, 1);
  if (!dims_have_rank(ids)) return;
  Dims data = input_of_least_rank(c, 0, ids.rank);
  merge_dims(c, dims_range(data, 0, ids.rank), ids, "the leading sizes of the data and of the ids");
  output_dims(c, 0, dims_splice(data, 0, ids.rank, DIMS(input_int(c, 2))));
}

void infer_sparse_reshape(ShapeContext *c) {
  int64_t rank = input_of_rank(c, 2, 1).at[0];
  output_dims(c, 0, DIMS(input_of_rank(c, 0, 2).at[0], rank));
  output_dims(c, 1, DIMS(rank));
}

void infer_sparse_reorder(ShapeContext *c) {
  output_dims(c, 0, input_of_rank(c, 0, 2));
  output_dims(c, 1, input_of_rank(c, 1, 1));
}

void infer_sparse_fill_rows(ShapeContext *c) {
  Ints sizes = input_ints(c, 2);
  output_dims(c, 0, DIMS(DIM_UNKNOWN, input_of_rank(c, 2, 1).at[0]));
  output_dims(c, 1, dims_of_rank(1));
  output_dims(c, 2, DIMS(int_at(&sizes, 0)));
  output_dims(c, 3, DIMS(input_of_rank(c, 0, 2).at[0]));
}

void infer_string_split(ShapeContext *c) {
  output_dims(c, 0, DIMS(DIM_UNKNOWN, 2));
  output_dims(c, 1, dims_of_rank(1));
  output_dims(c, 2, DIMS(2));
}
