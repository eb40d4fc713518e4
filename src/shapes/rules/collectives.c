// The collectives whose result has another shape than their input.
#include "shapes/rule.h"

// An attribute in the first generation, and an input in the second. Unknown unless it is positive.
static int64_t group_size(const ShapeContext *c) {
  int64_t size = node_int(c->node, "group_size", input_int(c, 1));
  return size > 0 ? size : DIM_UNKNOWN;
}

void infer_all_gather(ShapeContext *c) {
  Dims dims = input_of_least_rank(c, 0, 1);
  dims.at[0] = dim_multiply(dim_at(dims, 0), group_size(c));
  output_dims(c, 0, dims);
}

void infer_reduce_scatter(ShapeContext *c) {
  Dims dims = input_of_least_rank(c, 0, 1);
  dims.at[0] = divide_dim(c, dim_at(dims, 0), group_size(c));
  output_dims(c, 0, dims);
}

void infer_broadcast_receipt(ShapeContext *c) {
  output_dims(c, 0, input_as_dims(c, 3));
}
