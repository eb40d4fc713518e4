// Ops that make a tensor from a description, and ops that describe a tensor's shape.
#include "eval/walk.h"

#include <math.h>

static bool run_fill(Call *call) {
  Dims dims;
  if (call->in[1].shape.rank != 0) return refuse(call, "the value is not a scalar");
  return read_ints(call, &dims, call->in) && add_view(call, &call->in[1], dims_shape(&dims));
}

static bool run_zeros_like(Call *call) {
  return add_view(call, &(Tensor){.dtype = call->in->dtype}, call->in->shape);
}

static bool run_ones_like(Call *call) {
  DType dtype = call->in->dtype;
  if (dtype == DT_STRING) return refuse_dtype(call, dtype);
  void *out = add_output(call, dtype, call->in->shape, true);
  if (out && last_output(call)->stored) element_set_int(out, dtype, 0, 1);
  return out != NULL;
}

static bool add_integer_range(Call *call, DType dtype) {
  int64_t start = tensor_int(&call->in[0], 0), step = tensor_int(&call->in[2], 0), span;
  if (__builtin_sub_overflow(tensor_int(&call->in[1], 0), start, &span) || span == INT64_MIN)
    return refuse(call, "the result is too large");
  if (span && (span < 0) != (step < 0)) return refuse(call, "the range steps away from its limit");
  int64_t count = span / step + (span % step != 0);
  void *out = add_output(call, dtype, (Shape){1, &count}, false);
  for (int64_t i = 0; out && i < count && keep_going(call->context); i++)
    element_set_int(out, dtype, i, start + i * step);
  return out != NULL;
}

static double rounded(double value, DType dtype) {
  return dtype == DT_FLOAT ? (float)value : value;
}

static bool add_real_range(Call *call, DType dtype) {
  double start = tensor_double(&call->in[0], 0), step = tensor_double(&call->in[2], 0);
  double steps = rounded(rounded(tensor_double(&call->in[1], 0) - start, dtype) / step, dtype);
  if (steps < 0) return refuse(call, "the range steps away from its limit");
  if (!(steps < 0x1p62)) return refuse(call, "the result is too large");
  int64_t count = (int64_t)ceil(steps);
  void *out = add_output(call, dtype, (Shape){1, &count}, false);
  for (int64_t i = 0; out && i < count && keep_going(call->context); i++)
    element_set_double(out, dtype, i, start + rounded(rounded((double)i, dtype) * step, dtype));
  return out != NULL;
}

static bool run_range(Call *call) {
  DType dtype = call->in->dtype;
  if (!same_dtypes(call, call->in, 3)) return false;
  for (int i = 0; i < 3; i++)
    if (call->in[i].shape.rank != 0) return refuse(call, "a bound is not a scalar");
  if (tensor_double(&call->in[2], 0) == 0) return refuse(call, "the step is zero");
  if (dtype_is_index(dtype)) return add_integer_range(call, dtype);
  if (dtype == DT_FLOAT || dtype == DT_DOUBLE) return add_real_range(call, dtype);
  return refuse_dtype(call, dtype);
}

static bool add_sizes(Call *call, DType dtype, Shape shape, const int64_t *sizes) {
  if (!dtype_is_index(dtype)) return refuse_dtype(call, dtype);
  void *out = add_output(call, dtype, shape, false);
  for (int64_t i = 0; out && i < last_output(call)->count; i++) {
    if (sizes[i] < 0 || (dtype == DT_INT32 && sizes[i] > INT32_MAX))
      return refuse(call, "a size does not fit in %s", dtype_name(dtype));
    element_set_int(out, dtype, i, sizes[i]);
  }
  return out != NULL;
}

static bool add_shape(Call *call, DType dtype, Shape shape) {
  return add_sizes(call, dtype, (Shape){1, &(int64_t){shape.rank}}, shape.dims);
}

static bool run_shapes(Call *call) {
  if (!expect_outputs(call, (int64_t)call->in_count)) return false;
  for (size_t i = 0; i < call->in_count; i++)
    if (!add_shape(call, call_dtype(call, "out_type", DT_INT32), call->in[i].shape)) return false;
  return true;
}

static bool run_size(Call *call) {
  return add_sizes(call, call_dtype(call, "out_type", DT_INT32), SHAPE_SCALAR, &call->in->count);
}

static bool run_rank(Call *call) {
  return add_sizes(call, DT_INT32, SHAPE_SCALAR, &(int64_t){call->in->shape.rank});
}

static bool run_broadcast_args(Call *call) {
  Dims dims, other;
  return read_ints(call, &dims, &call->in[0]) && read_ints(call, &other, &call->in[1]) &&
         dims_broadcast(call, &dims, dims_shape(&other)) &&
         add_shape(call, call->in->dtype, dims_shape(&dims));
}

const Kernel kernel_fill = {2, run_fill, NULL};
const Kernel kernel_zeros_like = {1, run_zeros_like, NULL};
const Kernel kernel_ones_like = {1, run_ones_like, NULL};
const Kernel kernel_range = {3, run_range, NULL};
const Kernel kernel_shape = {1, run_shapes, NULL};
const Kernel kernel_shape_n = {ANY_INPUT_COUNT, run_shapes, NULL};
const Kernel kernel_size = {1, run_size, NULL};
const Kernel kernel_rank = {1, run_rank, NULL};
const Kernel kernel_broadcast_args = {2, run_broadcast_args, NULL};
