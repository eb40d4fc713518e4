// Products of matrices, and of batches of them.
#include "eval/epilogue.h"
#include "eval/matrix.h"

// A batch of matrices in the last two axes of a tensor.
typedef struct {
  Tensor tensor;
  bool is_transposed;
} Factor;

static Matrix matrix_at(const Factor *factor, int64_t index) {
  const int64_t *last = factor->tensor.shape.dims + factor->tensor.shape.rank - 2;
  return (Matrix){&factor->tensor, index * last[0] * last[1], last[1], factor->is_transposed};
}

// Multiplies batches that broadcast. The product has the working dtype of `dtype`.
static bool multiply(Call *call, Tensor *product, Factor a, Factor b, DType dtype) {
  Dims left = dims_of(&a.tensor), right = dims_of(&b.tensor);
  int64_t rows = dim_at(left, a.is_transposed ? -1 : -2),
          depth = dim_at(left, a.is_transposed ? -2 : -1);
  int64_t columns = dim_at(right, b.is_transposed ? -2 : -1);
  bool fit = depth == dim_at(right, b.is_transposed ? -1 : -2);
  left.rank -= 2, right.rank -= 2;
  Dims batch = left;
  if (!fit || !dims_broadcast(&batch, right))
    return refuse_shapes(call, a.tensor.shape, b.tensor.shape);
  if (!require_number(call, &(Tensor){.dtype = dtype}) ||
      !new_temporary(call, product, working_dtype(dtype), dims_concat(batch, DIMS(rows, columns))))
    return false;
  if (product->count == 0) return true;
  if (!afford(call, dim_multiply(product->count, depth)) ||
      !convert(call, &a.tensor, product->dtype) || !convert(call, &b.tensor, product->dtype))
    return false;
  // Matrices that share their weights are the rows of a larger one.
  if (dims_product(right) == 1 && !a.is_transposed) {
    rows *= dims_product(batch);
    batch = left = right = SCALAR_DIMS;
  }
  Walk walk;
  walk_broadcast(&walk, &(Tensor){.shape = dims_as_shape(&batch)},
                 (Tensor[]){{.shape = dims_as_shape(&left)}, {.shape = dims_as_shape(&right)}}, 2);
  for (const Stride *from = walk.operands; walk_next(call->context, &walk);)
    for (int64_t i = 0; i < walk.count; i++)
      multiply_matrices(call,
                        (Matrix){product, (walk.at + i) * rows * columns, .row_step = columns},
                        matrix_at(&a, from[0].start + i * from[0].step),
                        matrix_at(&b, from[1].start + i * from[1].step), rows, columns, depth);
  return !failed(call->context);
}

static bool run_mat_mul(Call *call) {
  const Tensor *in = call->in;
  Tensor product;
  return same_dtypes(call, in, 2) && require_rank(call, 0, 2) && require_rank(call, 1, 2) &&
         multiply(call, &product, (Factor){in[0], call_flag(call, "transpose_a")},
                  (Factor){in[1], call_flag(call, "transpose_b")}, in->dtype) &&
         apply_fused_ops(call, &product) && add_result(call, product, in->dtype);
}

// The third version names the dtype of its result.
static bool run_batch_mat_mul_v2(Call *call) {
  const Tensor *in = call->in;
  DType dtype = attr_dtype(call_attr(call, "Tout"));
  if (dtype == DT_INVALID && same_dtypes(call, in, 2)) dtype = in->dtype;
  Tensor product = {0};
  return require_least_rank(call, 0, 2) && require_least_rank(call, 1, 2) &&
         multiply(call, &product, (Factor){in[0], call_flag(call, "adj_x")},
                  (Factor){in[1], call_flag(call, "adj_y")}, dtype) &&
         add_result(call, product, dtype);
}

// The first version does not broadcast.
static bool run_batch_mat_mul(Call *call) {
  Shape a = call->in[0].shape, b = call->in[1].shape;
  if (a.rank >= 2 && b.rank >= 2 &&
      !shape_equal((Shape){a.rank - 2, a.dims}, (Shape){b.rank - 2, b.dims}))
    return refuse_shapes(call, a, b);
  return run_batch_mat_mul_v2(call);
}

const Kernel kernel_mat_mul = {AT_LEAST_INPUTS(2), run_mat_mul, NULL}; // More when it is fused.
const Kernel kernel_batch_mat_mul = {2, run_batch_mat_mul, NULL};
const Kernel kernel_batch_mat_mul_v2 = {2, run_batch_mat_mul_v2, NULL};
