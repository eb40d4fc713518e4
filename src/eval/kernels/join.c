// Ops that make one tensor from the elements of several.
#include "eval/walk.h"

// For each index of the axes before `axis`, each part in turn gives its share of elements.
static bool interleave(Call *call, const Tensor *parts, size_t count, const Dims *dims, int axis) {
  if (!same_dtypes(call, parts, count)) return false;
  char *out = add_output(call, parts->dtype, dims_shape(dims), false);
  if (!out || last_output(call)->count == 0) return out != NULL;
  size_t size = element_size(parts->dtype);
  int64_t rows = extents_product(dims_shape(dims), 0, axis),
          width = last_output(call)->count / rows;
  for (size_t i = 0; i < count; i++) {
    int64_t share = parts[i].count / rows;
    for (int64_t row = 0; share && row < rows && keep_going(call->context); row++)
      copy_elements(out + (size_t)(row * width) * size, &parts[i], (Stride){row * share, 1}, share);
    out += (size_t)share * size;
  }
  return true;
}

static bool concatenate(Call *call, const Tensor *parts, const Tensor *axis_input) {
  size_t count = call->in_count - 1;
  int axis;
  if (count == 0) return refuse(call, "there is nothing to join");
  if (!read_axis(call, &axis, axis_input, parts->shape.rank)) return false;
  Dims dims = dims_of(parts->shape);
  for (size_t i = 1; i < count; i++) {
    Dims other = dims_of(parts[i].shape);
    int64_t size = other.dims[axis];
    other.dims[axis] = dims.dims[axis];
    if (!shape_equal(dims_shape(&other), dims_shape(&dims)) ||
        __builtin_add_overflow(dims.dims[axis], size, &dims.dims[axis]))
      return refuse_shapes(call, parts->shape, parts[i].shape);
  }
  return interleave(call, parts, count, &dims, axis);
}

static bool run_concat(Call *call) {
  return concatenate(call, call->in + 1, call->in);
}

static bool run_concat_v2(Call *call) {
  return concatenate(call, call->in, &call->in[call->in_count - 1]);
}

static bool run_pack(Call *call) {
  const Tensor *in = call->in;
  Dims dims = dims_of(in->shape);
  int axis;
  for (size_t i = 1; i < call->in_count; i++)
    if (!shape_equal(in->shape, in[i].shape)) return refuse_shapes(call, in->shape, in[i].shape);
  return normalize_axis(call, &axis, call_int(call, "axis"), dims.rank + 1) &&
         dims_insert(call, &dims, axis, (int64_t)call->in_count) &&
         interleave(call, in, call->in_count, &dims, axis);
}

static bool choose(Call *call, const Tensor *in) {
  Dims dims = {0};
  if (in->dtype != DT_BOOL) return refuse(call, "the condition is not boolean");
  for (int i = 0; i < 3; i++)
    if (!dims_broadcast(call, &dims, in[i].shape)) return false;
  if (!same_dtypes(call, in + 1, 2)) return false;
  bool is_uniform = in[0].stored <= 1 && in[1].stored <= 1 && in[2].stored <= 1;
  char *out = add_output(call, in[1].dtype, dims_shape(&dims), is_uniform);
  if (!out) return false;
  size_t size = element_size(in[1].dtype);
  Walk walk;
  walk_broadcast(&walk, last_output(call), in, 3);
  for (const Stride *from = walk.operands; walk_next(call->context, &walk);) {
    for (int64_t i = 0; i < walk.count; i++, out += size) {
      int k = tensor_int(in, from[0].start + i * from[0].step) ? 1 : 2;
      memcpy(out, tensor_element(&in[k], from[k].start + i * from[k].step), size);
    }
  }
  return true;
}

static bool run_select_v2(Call *call) {
  return choose(call, call->in);
}

// The first version does not broadcast, but a vector of conditions picks whole rows.
static bool run_select(Call *call) {
  Tensor in[3] = {call->in[0], call->in[1], call->in[2]};
  Shape shape = in[1].shape;
  Dims condition = dims_of(in->shape);
  bool picks_rows = condition.rank == 1 && shape.rank > 1 && in->count == shape.dims[0];
  if (!shape_equal(shape, in[2].shape)) return refuse_shapes(call, shape, in[2].shape);
  if (condition.rank > 0 && !picks_rows && !shape_equal(in->shape, shape))
    return refuse_shapes(call, in->shape, shape);
  while (condition.rank < shape.rank) condition.dims[condition.rank++] = 1;
  in->shape = dims_shape(&condition);
  return choose(call, in);
}

static bool read_padded_shape(Call *call, Dims *dims) {
  const Tensor *paddings = &call->in[1];
  *dims = dims_of(call->in->shape);
  if (!dtype_is_integer(paddings->dtype) ||
      !shape_equal(paddings->shape, (Shape){2, (int64_t[]){dims->rank, 2}}))
    return refuse_shapes(call, call->in->shape, paddings->shape);
  for (int i = 0; i < 2 * dims->rank; i++) {
    int64_t extra = tensor_int(paddings, i), *size = &dims->dims[i / 2];
    if (extra < 0 || __builtin_add_overflow(*size, extra, size))
      return refuse(call, "a padding is negative or too large");
  }
  return true;
}

static bool run_pad(Call *call) {
  const Tensor *in = call->in;
  Tensor filler = call->in_count == 3 ? in[2] : (Tensor){.dtype = in->dtype, .count = 1};
  Dims dims;
  if (filler.dtype != in->dtype || filler.count != 1)
    return refuse(call, "the padding value is not one %s", dtype_name(in->dtype));
  if (!read_padded_shape(call, &dims)) return false;
  char *out = add_output(call, in->dtype, dims_shape(&dims), false);
  if (!out) return false;
  copy_elements(out, &filler, (Stride){0, 0}, last_output(call)->count);

  // This walk is over the input, and its operand is the output.
  size_t size = element_size(in->dtype);
  Walk walk;
  walk_init(&walk);
  for (int i = 0; i < dims.rank; i++) {
    int64_t step = extents_product(dims_shape(&dims), i + 1, dims.rank);
    if (in->count) walk.operands[0].start += tensor_int(&in[1], 2 * (int64_t)i) * step;
    walk_add_axis(&walk, (WalkAxis){.size = in->shape.dims[i], .steps = {step}});
  }
  for (const Stride *to = walk.operands; walk_next(call->context, &walk);)
    for (int64_t i = 0; i < walk.count; i++)
      memcpy(out + (size_t)(to->start + i * to->step) * size, tensor_element(in, walk.at + i),
             size);
  return true;
}

const Kernel kernel_concat = {ANY_INPUT_COUNT, run_concat, NULL};
const Kernel kernel_concat_v2 = {ANY_INPUT_COUNT, run_concat_v2, NULL};
const Kernel kernel_pack = {ANY_INPUT_COUNT, run_pack, NULL};
const Kernel kernel_select = {3, run_select, NULL};
const Kernel kernel_select_v2 = {3, run_select_v2, NULL};
const Kernel kernel_pad = {2, run_pad, NULL};
const Kernel kernel_pad_v2 = {3, run_pad, NULL};
