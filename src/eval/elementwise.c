#include "eval/elementwise.h"

static void *add_output_over(Call *call, DType dtype, Dims dims, const Tensor *operands,
                             size_t count) {
  bool is_uniform = true;
  int64_t size = dims_product(dims);
  for (const Tensor *operand = operands; operand < operands + count; operand++) {
    is_uniform &= operand->stored <= 1;
    if (size > 0 && operand->count == size && operand->dtype == dtype && is_dense(operand) &&
        is_spare(call, operand))
      return add_view(call, operand, dims) ? (void *)operand->data : NULL;
  }
  return add_output(call, dtype, dims, is_uniform);
}

void *add_elementwise_output(Call *call, Walk *walk, DType dtype, const Tensor *operands,
                             size_t count) {
  Dims dims = SCALAR_DIMS;
  for (size_t i = 0; i < count; i++)
    if (!broadcast_with(call, &dims, dims_of(&operands[i]))) return NULL;
  void *out = add_output_over(call, dtype, dims, operands, count);
  if (out) walk_broadcast(walk, last_output(call), operands, count);
  return out;
}
