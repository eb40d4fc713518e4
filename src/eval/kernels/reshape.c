// Ops that give the elements of one tensor another shape or order.
#include "eval/walk.h"

static bool run_identity(Call *call) {
  return add_view(call, call->in, call->in->shape);
}

static bool run_reshape(Call *call) {
  const Tensor *in = call->in;
  Dims wanted;
  if (!read_ints(call, &wanted, &in[1])) return false;
  Dims dims = wanted;
  for (int i = 0; i < dims.rank; i++) {
    if (dims.dims[i] != -1) continue;
    dims.dims[i] = 1;
    int64_t others = shape_element_count(dims_shape(&dims));
    dims.dims[i] = others > 0 ? in->count / others : -1;
  }
  if (shape_element_count(dims_shape(&dims)) != in->count)
    return refuse_shapes(call, in->shape, dims_shape(&wanted));
  return add_view(call, in, dims_shape(&dims));
}

static bool run_expand_dims(Call *call) {
  Dims dims = dims_of(call->in->shape);
  int axis;
  return read_axis(call, &axis, &call->in[1], dims.rank + 1) && dims_insert(call, &dims, axis, 1) &&
         add_view(call, call->in, dims_shape(&dims));
}

static bool run_squeeze(Call *call) {
  Dims dims = dims_of(call->in->shape);
  bool is_listed[KERNEL_MAX_RANK] = {false}, takes_all = true;
  Attr item;
  for (AttrItems items = attr_items(call_attr(call, "squeeze_dims")); attr_next(&items, &item);) {
    int axis;
    if (item.kind != ATTR_INT) return refuse(call, "an axis must be one integer");
    if (!normalize_axis(call, &axis, item.integer, dims.rank)) return false;
    if (dims.dims[axis] != 1) return refuse(call, "the size of axis %d is not 1", axis);
    is_listed[axis] = true;
    takes_all = false;
  }
  for (int i = dims.rank - 1; i >= 0; i--)
    if (is_listed[i] || (takes_all && dims.dims[i] == 1)) dims_remove(&dims, i);
  return add_view(call, call->in, dims_shape(&dims));
}

static bool read_permutation(Call *call, Dims *order, const Tensor *tensor) {
  bool is_listed[KERNEL_MAX_RANK];
  if (!read_ints(call, order, tensor) || !read_axis_set(call, is_listed, tensor, order->rank))
    return false;
  for (int i = 0; i < order->rank; i++)
    if (order->dims[i] < 0) order->dims[i] += order->rank;
  return true;
}

static bool run_transpose(Call *call) {
  Shape shape = call->in->shape;
  Dims order, dims = {.rank = shape.rank};
  if (!read_permutation(call, &order, &call->in[1])) return false;
  if (order.rank != shape.rank)
    return refuse(call, "%d axes are listed for %d dimensions", order.rank, shape.rank);
  Walk walk;
  walk_init(&walk);
  for (int i = 0; i < shape.rank; i++) {
    int axis = (int)order.dims[i];
    dims.dims[i] = shape.dims[axis];
    walk_add_axis(&walk, (WalkAxis){.size = dims.dims[i],
                                    .steps = {extents_product(shape, axis + 1, shape.rank)}});
  }
  if (walk.rank == 1) return add_view(call, call->in, dims_shape(&dims));
  return add_walked_output(call, call->in, dims_shape(&dims), &walk);
}

static bool run_invert_permutation(Call *call) {
  Dims order;
  if (!read_permutation(call, &order, call->in)) return false;
  void *out = add_output(call, call->in->dtype, call->in->shape, false);
  for (int i = 0; out && i < order.rank; i++)
    element_set_int(out, call->in->dtype, order.dims[i], i);
  return out != NULL;
}

static bool run_reverse(Call *call) {
  Shape shape = call->in->shape;
  bool is_reversed[KERNEL_MAX_RANK];
  if (!read_axis_set(call, is_reversed, &call->in[1], shape.rank)) return false;
  Walk walk;
  walk_init(&walk);
  for (int i = 0; i < shape.rank; i++) {
    int64_t step = extents_product(shape, i + 1, shape.rank);
    if (is_reversed[i]) walk.operands[0].start += (shape.dims[i] - 1) * step;
    walk_add_axis(&walk,
                  (WalkAxis){.size = shape.dims[i], .steps = {is_reversed[i] ? -step : step}});
  }
  return add_walked_output(call, call->in, shape, &walk);
}

static bool run_broadcast_to(Call *call) {
  Dims wanted;
  if (!read_ints(call, &wanted, &call->in[1])) return false;
  Dims dims = wanted;
  if (!dims_broadcast(call, &dims, call->in->shape)) return false;
  Tensor output = {.shape = dims_shape(&dims)};
  if (!shape_equal(output.shape, dims_shape(&wanted)) || shape_element_count(output.shape) < 0)
    return refuse_shapes(call, call->in->shape, dims_shape(&wanted));
  Walk walk;
  walk_broadcast(&walk, &output, call->in, 1);
  return add_walked_output(call, call->in, output.shape, &walk);
}

static bool run_tile(Call *call) {
  Shape shape = call->in->shape;
  Dims times, dims = {.rank = shape.rank};
  if (!read_ints(call, &times, &call->in[1])) return false;
  if (times.rank != shape.rank) return refuse_shapes(call, shape, call->in[1].shape);
  Walk walk;
  walk_init(&walk);
  for (int i = 0; i < shape.rank; i++) {
    if (times.dims[i] < 0 || __builtin_mul_overflow(times.dims[i], shape.dims[i], &dims.dims[i]))
      return refuse(call, "a multiple is negative or too large");
    walk_add_axis(&walk, (WalkAxis){.size = times.dims[i]});
    walk_add_axis(&walk, (WalkAxis){.size = shape.dims[i],
                                    .steps = {extents_product(shape, i + 1, shape.rank)}});
  }
  return add_walked_output(call, call->in, dims_shape(&dims), &walk);
}

const Kernel kernel_identity = {1, run_identity, NULL};
const Kernel kernel_reshape = {2, run_reshape, NULL};
const Kernel kernel_expand_dims = {2, run_expand_dims, NULL};
const Kernel kernel_squeeze = {1, run_squeeze, NULL};
const Kernel kernel_transpose = {2, run_transpose, NULL};
const Kernel kernel_invert_permutation = {1, run_invert_permutation, NULL};
const Kernel kernel_reverse_v2 = {2, run_reverse, NULL};
const Kernel kernel_broadcast_to = {2, run_broadcast_to, NULL};
const Kernel kernel_tile = {2, run_tile, NULL};
