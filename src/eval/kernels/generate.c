// Ops that make a tensor from a description, and ops that describe a tensor's shape.
#include "eval/run.h"

#include <math.h>

static bool require_scalar(Call *call, const Tensor *tensor) {
  return (tensor->count == 1 && tensor->shape.rank <= 1) ||
         refuse_shapes(call, SHAPE_SCALAR, tensor->shape);
}

static bool run_fill(Call *call) {
  Dims dims;
  return require_scalar(call, &call->in[1]) && read_dims(call, &dims, call->in) &&
         add_view(call, &call->in[1], dims);
}

static bool run_zeros_like(Call *call) {
  return add_view(call, &(Tensor){.dtype = call->in->dtype}, dims_of(call->in));
}

static bool run_ones_like(Call *call) {
  DType dtype = call->in->dtype;
  if (dtype == DT_STRING) return refuse_dtype(call, dtype);
  void *out = add_output(call, dtype, dims_of(call->in), true);
  if (out && last_output(call)->stored) element_set_int(out, dtype, 0, 1);
  return out != NULL;
}

static bool add_integer_range(Call *call, DType dtype) {
  int64_t start = tensor_int(&call->in[0], 0), step = tensor_int(&call->in[2], 0), span;
  bool overflows =
      __builtin_sub_overflow(tensor_int(&call->in[1], 0), start, &span) || span == INT64_MIN;
  if (!overflows && span && (span < 0) != (step < 0))
    return refuse(call, "the range steps away from its limit");
  int64_t count = overflows ? DIM_UNKNOWN : span / step + (span % step != 0);
  void *out = add_output(call, dtype, DIMS(count), false);
  for (int64_t i = 0; out && i < count && keep_going(call->context); i++)
    element_set_int(out, dtype, i, start + i * step);
  return out != NULL;
}

static bool add_real_range(Call *call, DType dtype) {
  double start = tensor_double(&call->in[0], 0), step = tensor_double(&call->in[2], 0);
  double span = round_real(tensor_double(&call->in[1], 0) - start, dtype);
  double steps = round_real(span / step, dtype);
  if (span != 0 && (span < 0) != (step < 0))
    return refuse(call, "the range steps away from its limit");
  int64_t count = steps < 0x1p62 ? (int64_t)ceil(steps) : DIM_UNKNOWN;
  void *out = add_output(call, dtype, DIMS(count), false);
  for (int64_t i = 0; out && i < count && keep_going(call->context); i++)
    element_set_double(out, dtype, i,
                       start + round_real(round_real((double)i, dtype) * step, dtype));
  return out != NULL;
}

static bool run_range(Call *call) {
  DType dtype = call->in->dtype;
  if (!same_dtypes(call, call->in, 3) || !require_number(call, call->in)) return false;
  for (int i = 0; i < 3; i++)
    if (!require_scalar(call, &call->in[i])) return false;
  if (tensor_double(&call->in[2], 0) == 0) return refuse(call, "the step is zero");
  return dtype_is_integer(dtype) ? add_integer_range(call, dtype) : add_real_range(call, dtype);
}

static bool run_lin_space(Call *call) {
  double start, stop;
  int64_t count;
  DType dtype = call->in->dtype;
  if (!require_real(call, call->in) || !read_real(call, &start, &call->in[0]) ||
      !read_real(call, &stop, &call->in[1]) || !read_int(call, &count, &call->in[2]))
    return false;
  if (count <= 0) return refuse(call, "the number of values must be positive");
  double step = round_real((stop - start) / (double)(count - 1), dtype);
  void *out = add_output(call, dtype, DIMS(count), false);
  for (int64_t i = 0; out && i < count && keep_going(call->context); i++)
    element_set_double(out, dtype, i,
                       i == 0           ? start
                       : i == count - 1 ? stop
                                        : start + step * (double)i);
  return out != NULL;
}

static bool run_one_hot(Call *call) {
  const Tensor *indices = call->in, *on = &call->in[2], *off = &call->in[3];
  int64_t depth;
  int axis;
  if (!require_integer(call, indices) || !read_int(call, &depth, &call->in[1]) ||
      !require_rank(call, 2, 0) || !require_rank(call, 3, 0) || !same_dtypes(call, on, 2) ||
      !normalize_axis(call, &axis, call_int(call, "axis"), indices->shape.rank + 1))
    return false;
  if (depth < 0 || call_int(call, "axis") < -1)
    return refuse(call, "the depth is negative, or the axis is below -1");
  void *out =
      add_output(call, on->dtype, dims_splice(dims_of(indices), axis, 0, DIMS(depth)), false);
  if (!out) return false;
  copy_elements(out, off, (Stride){0, 0}, last_output(call)->count);
  int64_t inner = extents_product(indices->shape, axis, indices->shape.rank);
  for (int64_t i = 0; depth && i < indices->count && keep_going(call->context); i++) {
    int64_t index = tensor_int(indices, i);
    if (index >= 0 && index < depth)
      scatter_elements(out, (Stride){(i / inner * depth + index) * inner + i % inner, 1}, on, 0, 1);
  }
  return true;
}

static bool add_sizes(Call *call, DType dtype, Dims dims, const int64_t *sizes) {
  if (!dtype_is_index(dtype)) return refuse_dtype(call, dtype);
  void *out = add_output(call, dtype, dims, false);
  for (int64_t i = 0; out && i < last_output(call)->count; i++) {
    if (sizes[i] < 0 || (dtype == DT_INT32 && sizes[i] > INT32_MAX))
      return refuse(call, "a size does not fit in %s", dtype_name(dtype));
    element_set_int(out, dtype, i, sizes[i]);
  }
  return out != NULL;
}

static bool run_shapes(Call *call) {
  DType dtype = attr_dtype(call_attr(call, "out_type"));
  if (!expect_outputs(call, (int64_t)call->in_count)) return false;
  for (const Tensor *in = call->in; in < call->in + call->in_count; in++)
    if (!add_sizes(call, dtype, DIMS(in->shape.rank), in->shape.dims)) return false;
  return true;
}

static bool run_size(Call *call) {
  return add_sizes(call, attr_dtype(call_attr(call, "out_type")), SCALAR_DIMS, &call->in->count);
}

static bool run_rank(Call *call) {
  return add_sizes(call, DT_INT32, SCALAR_DIMS, &(int64_t){call->in->shape.rank});
}

static bool run_broadcast_args(Call *call) {
  Dims dims, other;
  return require_rank(call, 0, 1) && require_rank(call, 1, 1) &&
         read_dims(call, &dims, &call->in[0]) && read_dims(call, &other, &call->in[1]) &&
         broadcast_with(call, &dims, other) &&
         add_sizes(call, call->in->dtype, DIMS(dims.rank), dims.at);
}

const Kernel kernel_fill = {2, run_fill, NULL};
const Kernel kernel_zeros_like = {1, run_zeros_like, NULL};
const Kernel kernel_ones_like = {1, run_ones_like, NULL};
const Kernel kernel_range = {3, run_range, NULL};
const Kernel kernel_lin_space = {3, run_lin_space, NULL};
const Kernel kernel_one_hot = {4, run_one_hot, NULL};
const Kernel kernel_shape = {1, run_shapes, NULL};
const Kernel kernel_shape_n = {AT_LEAST_INPUTS(1), run_shapes, NULL};
const Kernel kernel_size = {1, run_size, NULL};
const Kernel kernel_rank = {1, run_rank, NULL};
const Kernel kernel_broadcast_args = {2, run_broadcast_args, NULL};
