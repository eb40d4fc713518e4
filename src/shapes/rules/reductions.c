// Ops that reduce along axes.
#include "shapes/rule.h"

static Dims reduced_dims(ShapeContext *c) {
  Dims from = input_dims(c, 0), dims = SCALAR_DIMS;
  Ints axes = input_ints(c, 1);
  bool keeps_axes = node_bool(c->node, "keep_dims");
  if (from.rank <= 0) return from;
  if (!ints_are_known(&axes)) {
    if (keeps_axes) return dims_of_rank(from.rank);
    return axes.count == 1 ? dims_of_rank(from.rank - 1) : ANY_DIMS;
  }
  bool is_reduced[MOST_DIMS] = {0};
  for (int i = 0; i < axes.count; i++) {
    int axis = resolve_axis(c, axes.at[i], from.rank);
    if (axis >= 0) is_reduced[axis] = true;
  }
  for (int axis = 0; axis < from.rank; axis++)
    if (!is_reduced[axis] || keeps_axes)
      dims = dims_append(dims, is_reduced[axis] ? 1 : from.at[axis]);
  return dims;
}

void infer_reduce(ShapeContext *c) {
  output_dims(c, 0, reduced_dims(c));
}

// Graphs multiply sizes to count elements.
void infer_product(ShapeContext *c) {
  Ints factors = input_ints(c, 0), result = {1, {1}};
  for (int i = 0; i < factors.count; i++) result.at[0] = dim_multiply(result.at[0], factors.at[i]);
  DType dtype = node_type(c->node, "T");
  bool is_known =
      dtype_is_index(dtype) && factors.count >= 0 && result.at[0] >= 0 && result.at[0] <= INT32_MAX;
  output_ints(c, 0, reduced_dims(c), is_known ? &result : NULL);
}

void infer_arg_extreme(ShapeContext *c) {
  Dims dims = input_dims(c, 0);
  if (dims.rank < 1) return;
  int axis = resolve_axis(c, input_int(c, 1), dims.rank);
  output_dims(c, 0,
              axis < 0 ? dims_of_rank(dims.rank - 1) : dims_splice(dims, axis, 1, SCALAR_DIMS));
}

void infer_cross_entropy(ShapeContext *c) {
  Dims dims = broadcast_dims(c, input_dims(c, 0), input_dims(c, 1));
  dims = merge_dims(c, dims, dims_of_rank(2), "the shape of the logits and a matrix");
  output_dims(c, 0, DIMS(dim_at(dims, 0)));
  output_dims(c, 1, dims);
}

void infer_sparse_cross_entropy(ShapeContext *c) {
  Dims dims = input_of_rank(c, 0, 2);
  dims.at[0] = merge_dim(c, dims.at[0], input_of_rank(c, 1, 1).at[0], "the batch sizes");
  output_dims(c, 0, DIMS(dims.at[0]));
  output_dims(c, 1, dims);
}
