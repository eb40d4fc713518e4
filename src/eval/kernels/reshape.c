// Ops that give the elements of one tensor another shape or order.
#include "eval/temporary.h"

#include "base/quote.h"

#include <math.h>

static bool run_identity(Call *call) {
  return add_view(call, call->in, dims_of(call->in));
}

static bool run_ensure_shape(Call *call) {
  Shape wanted;
  Attr attr = call_attr(call, "shape");
  if (!attr_is(attr, ATTR_SHAPE)) return refuse(call, "it has no shape to ensure");
  if (!attr_to_shape(call->scratch, &wanted, attr)) return false;
  Dims dims = dims_of(call->in);
  if (wanted.rank > MOST_DIMS || !dims_refine(&dims, dims_from_shape(wanted)))
    return refuse_shapes(call, wanted, call->in->shape);
  return run_identity(call);
}

static bool run_check_numerics(Call *call) {
  if (!require_real(call, call->in)) return false;
  for (int64_t i = 0; i < call->in->stored && keep_going(call->context); i++)
    if (!isfinite(tensor_double(call->in, i)))
      return refuse(call, "an element is NaN or infinite: %s",
                    QUOTED(call_string(call, "message")));
  return run_identity(call);
}

// The product of the sizes that are not zero.
static int64_t nonzero_product(Dims dims) {
  for (int i = 0; i < dims.rank; i++) dims.at[i] += dims.at[i] == 0;
  return dims_product(dims);
}

static bool run_reshape(Call *call) {
  const Tensor *in = call->in;
  Ints sizes;
  if (!read_ints(call, &sizes, &in[1])) return false;
  Dims dims = SCALAR_DIMS;
  int open = -1;
  for (int i = 0; i < sizes.count; i++) {
    if (sizes.at[i] == -1 && open < 0) open = i;
    dims = dims_append(dims, open == i ? 1 : sizes.at[i]);
  }
  if (!dims_have_rank(dims)) return add_view(call, in, dims);
  // Where the new shape is empty anyway, the open size follows from the sizes other than zero.
  int64_t count = dims_product(dims) == 0 ? nonzero_product(dims_of(in)) : in->count;
  if (open >= 0 && nonzero_product(dims) > 0) dims.at[open] = count / nonzero_product(dims);
  if (shape_element_count(dims_as_shape(&dims)) != in->count || in[1].shape.rank > 1)
    return refuse_shapes(call, in->shape, (Shape){sizes.count, sizes.at});
  return add_view(call, in, dims);
}

static bool run_expand_dims(Call *call) {
  Dims dims = dims_of(call->in);
  Tensor given = as_scalar(call->in[1]);
  int axis;
  return read_axis(call, &axis, &given, dims.rank + 1) &&
         add_view(call, call->in, dims_splice(dims, axis, 0, DIMS(1)));
}

static bool run_squeeze(Call *call) {
  Dims dims = dims_of(call->in), kept = SCALAR_DIMS;
  Ints axes = ints_from_attr(call_attr(call, "squeeze_dims"));
  bool is_listed[MOST_DIMS] = {false};
  for (int i = 0, axis; i < axes.count; i++) {
    if (!normalize_axis(call, &axis, axes.at[i], dims.rank)) return false;
    if (dims.at[axis] != 1) return refuse(call, "the size of axis %d is not 1", axis);
    is_listed[axis] = true;
  }
  for (int i = 0; i < dims.rank; i++)
    if (axes.count > 0 ? !is_listed[i] : dims.at[i] != 1) kept = dims_append(kept, dims.at[i]);
  return add_view(call, call->in, kept);
}

static bool run_transpose(Call *call) {
  Tensor x = call->in[0];
  int rank = x.shape.rank;
  bool is_listed[MOST_DIMS];
  Ints order;
  if (!require_rank(call, 1, 1) || !read_ints(call, &order, &call->in[1])) return false;
  if (order.count != rank)
    return refuse(call, "%d axes are listed for %d dimensions", order.count, rank);
  if (!read_axis_set(call, is_listed, &call->in[1], rank)) return false;
  for (int i = 0; i < rank; i++) order.at[i] += order.at[i] < 0 ? rank : 0;
  return permute(call, &x, order.at) && add_result(call, x, x.dtype);
}

static bool run_conjugate_transpose(Call *call) {
  DType dtype = call->in->dtype;
  return dtype_class(dtype) == DTYPE_COMPLEX ? refuse_dtype(call, dtype) : run_transpose(call);
}

static bool run_invert_permutation(Call *call) {
  const Tensor *in = call->in;
  Tensor inverse;
  if (!require_integer(call, in) || !require_rank(call, 0, 1)) return false;
  int64_t *positions = new_filled(call, &inverse, DT_INT64, dims_of(in), -1);
  for (int64_t i = 0; i < in->count && keep_going(call->context); i++) {
    int64_t index = tensor_int(in, i);
    if (index < 0 || index >= in->count) return refuse_index(call, index, in->count);
    if (positions[index] >= 0) return refuse(call, "an index is listed twice");
    positions[index] = i;
  }
  return positions && add_result(call, inverse, in->dtype);
}

static bool run_reverse(Call *call) {
  Tensor x = call->in[0];
  bool is_reversed[MOST_DIMS];
  AxisRange ranges[MOST_DIMS];
  if (!require_rank(call, 1, 1) || !read_axis_set(call, is_reversed, &call->in[1], x.shape.rank))
    return false;
  for (int i = 0; i < x.shape.rank; i++) {
    int64_t size = x.shape.dims[i];
    ranges[i] = is_reversed[i] ? (AxisRange){size - 1, -1, size} : (AxisRange){0, 1, size};
  }
  return crop(call, &x, ranges) && add_result(call, x, x.dtype);
}

static bool run_reverse_sequence(Call *call) {
  const Tensor *in = call->in, *lengths = &call->in[1];
  int time, batch;
  if (!normalize_axis(call, &time, call_int(call, "seq_dim"), in->shape.rank) ||
      !normalize_axis(call, &batch, call_int(call, "batch_dim"), in->shape.rank) ||
      !require_integer(call, lengths) || !require_shape(call, lengths, DIMS(in->shape.dims[batch])))
    return false;
  if (call_int(call, "seq_dim") < 0 || call_int(call, "batch_dim") < 0)
    return refuse(call, "seq_dim or batch_dim is negative");
  if (time == batch) return refuse(call, "seq_dim and batch_dim are the same axis");
  int64_t steps = in->shape.dims[time], time_step = axis_step(in->shape, time);
  for (int64_t i = 0; i < lengths->stored; i++)
    if (tensor_int(lengths, i) < 0 || tensor_int(lengths, i) > steps)
      return refuse(call, "a length is negative or longer than the sequences");
  void *out = add_output(call, in->dtype, dims_of(in), false);
  int64_t batch_step = axis_step(in->shape, batch), width = smaller(time_step, batch_step);
  for (int64_t at = 0; out && at < in->count && keep_going(call->context); at += width) {
    int64_t length = tensor_int(lengths, at / batch_step % lengths->count);
    int64_t now = at / time_step % steps, distance = now < length ? length - 1 - 2 * now : 0;
    scatter_elements(out, (Stride){at, 1}, in, at + distance * time_step, width);
  }
  return out != NULL;
}

static bool run_roll(Call *call) {
  Tensor x = call->in[0];
  Ints shifts, axes;
  if (!require_least_rank(call, 0, 1) || !read_ints(call, &shifts, &call->in[1]) ||
      !read_ints(call, &axes, &call->in[2]) ||
      !require_shape(call, &call->in[2], dims_of(&call->in[1])))
    return false;
  for (int i = 0, axis; i < axes.count && normalize_axis(call, &axis, axes.at[i], x.shape.rank);
       i++) {
    int64_t size = x.shape.dims[axis];
    int64_t *positions = x.count ? new_array(call, size, sizeof *positions) : NULL;
    if (!positions) continue;
    for (int64_t k = 0; k < size; k++) positions[k] = (k + size - shifts.at[i] % size) % size;
    take(call, &x, axis, positions, size);
  }
  return add_result(call, x, x.dtype);
}

static bool run_broadcast_to(Call *call) {
  Tensor x = call->in[0];
  Dims wanted;
  if (!read_dims(call, &wanted, &call->in[1])) return false;
  Dims dims = wanted;
  if (!dims_broadcast(&dims, dims_of(&x)) ||
      !shape_equal(dims_as_shape(&dims), dims_as_shape(&wanted)))
    return refuse_shapes(call, x.shape, dims_as_shape(&wanted));
  return broadcast(call, &x, dims) && add_result(call, x, x.dtype);
}

static bool run_tile(Call *call) {
  Tensor x = call->in[0];
  Dims times, dims = dims_of(&x);
  if (!require_shape(call, &call->in[1], DIMS(dims.rank)) || !read_dims(call, &times, &call->in[1]))
    return false;
  Walk walk;
  walk_init(&walk);
  for (int i = 0; i < dims.rank; i++) {
    walk_add_axis(&walk, (WalkAxis){.size = times.at[i]});
    walk_add_axis(&walk, (WalkAxis){.size = dims.at[i], .steps = {axis_step(x.shape, i)}});
    dims.at[i] = dim_multiply(dims.at[i], times.at[i]);
  }
  return rearrange(call, &x, dims, &walk) && add_result(call, x, x.dtype);
}

const Kernel kernel_identity = {1, run_identity, NULL};
const Kernel kernel_ensure_shape = {1, run_ensure_shape, NULL};
const Kernel kernel_check_numerics = {1, run_check_numerics, NULL};
const Kernel kernel_reshape = {2, run_reshape, NULL};
const Kernel kernel_expand_dims = {2, run_expand_dims, NULL};
const Kernel kernel_squeeze = {1, run_squeeze, NULL};
const Kernel kernel_transpose = {2, run_transpose, NULL};
const Kernel kernel_conjugate_transpose = {2, run_conjugate_transpose, NULL};
const Kernel kernel_invert_permutation = {1, run_invert_permutation, NULL};
const Kernel kernel_reverse_v2 = {2, run_reverse, NULL};
const Kernel kernel_reverse_sequence = {2, run_reverse_sequence, NULL};
const Kernel kernel_roll = {3, run_roll, NULL};
const Kernel kernel_broadcast_to = {2, run_broadcast_to, NULL};
const Kernel kernel_tile = {2, run_tile, NULL};
