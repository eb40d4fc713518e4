// Ops that read or write the parts of a tensor that indices name.
#include "eval/arithmetic.h"

static bool read_batch_rank(Call *call, int *batch_rank, int axis) {
  const Tensor *source = call->in, *indices = &call->in[1];
  int64_t wanted = call_int(call, "batch_dims");
  if (wanted < 0) wanted += indices->shape.rank;
  if (wanted < 0 || wanted > indices->shape.rank || wanted > axis)
    return refuse(call, "batch_dims exceeds the axis or the rank of the indices");
  *batch_rank = (int)wanted;
  return shape_equal((Shape){*batch_rank, source->shape.dims},
                     (Shape){*batch_rank, indices->shape.dims}) ||
         refuse_shapes(call, source->shape, indices->shape);
}

static bool run_gather(Call *call) {
  const Tensor *source = call->in, *indices = &call->in[1];
  Shape shape = source->shape;
  int axis = 0, batch_rank = 0;
  if (!require_integer(call, indices) || !require_least_rank(call, 0, 1) ||
      (call->in_count == 3 && !read_axis(call, &axis, &call->in[2], shape.rank)) ||
      !read_batch_rank(call, &batch_rank, axis))
    return false;
  Dims picks = dims_range(dims_of(indices), batch_rank, MOST_DIMS);
  void *out = add_output(call, source->dtype, dims_splice(dims_of(source), axis, 1, picks), false);
  int64_t width = axis_step(shape, axis), size = shape.dims[axis], count = dims_product(picks);
  int64_t rows_per_batch = extents_product(shape, batch_rank, axis);
  for (int64_t i = 0; out && i * width < last_output(call)->count && keep_going(call->context);
       i++) {
    int64_t row = i / count, index = tensor_int(indices, row / rows_per_batch * count + i % count);
    if (index < 0 || index >= size) return refuse_index(call, index, size);
    scatter_elements(out, (Stride){i * width, 1}, source, (row * size + index) * width, width);
  }
  return out != NULL;
}

// ---- Indices of several axes. Their own last axis has a coordinate for each leading one.

typedef struct {
  const Tensor *indices;
  Shape shape;          // Of the tensor that they point into.
  int depth;            // The number of coordinates.
  int64_t count, width; // The slices that they name, and the elements of one.
  Dims dims;            // Of all those slices together.
  bool skips_bad_indices;
} Slices;

static bool read_slices(Call *call, Slices *slices, size_t input, Shape shape) {
  const Tensor *indices = &call->in[input];
  if (!require_integer(call, indices) || !require_least_rank(call, input, 1)) return false;
  Dims outer = dims_of(indices);
  int64_t depth = outer.at[--outer.rank];
  if (dims_product(outer) > 0 && extents_product(shape, 0, shape.rank) == 0)
    return refuse(call, "there are indices into an empty tensor");
  if (depth > shape.rank) return refuse(call, "an index has more coordinates than there are axes");
  *slices = (Slices){
      .indices = indices,
      .shape = shape,
      .depth = (int)depth,
      .count = dims_product(outer),
      .width = extents_product(shape, (int)depth, shape.rank),
      .dims = dims_splice(dims_from_shape(shape), 0, depth, outer),
      .skips_bad_indices = str_is(call_string(call, "bad_indices_policy"), "IGNORE"),
  };
  return afford(call, slices->count);
}

// Where slice `i` starts. -1 for a bad index, which is refused unless the op skips those.
static int64_t slice_start(Call *call, const Slices *slices, int64_t i) {
  int64_t position = 0;
  for (int axis = 0; axis < slices->depth; axis++) {
    int64_t index = tensor_int(slices->indices, i * slices->depth + axis);
    int64_t size = slices->shape.dims[axis];
    if (index < 0 || index >= size) {
      if (!slices->skips_bad_indices) refuse_index(call, index, size);
      return -1;
    }
    position = position * size + index;
  }
  return position * slices->width;
}

static bool run_gather_nd(Call *call) {
  const Tensor *source = call->in, zero = {.dtype = source->dtype};
  Slices slices = {0};
  if (!require_least_rank(call, 0, 1) || !read_slices(call, &slices, 1, source->shape))
    return false;
  void *out = add_output(call, source->dtype, slices.dims, false);
  for (int64_t i = 0; out && i < slices.count && keep_going(call->context); i++) {
    int64_t start = slice_start(call, &slices, i);
    scatter_elements(out, (Stride){i * slices.width, 1}, start < 0 ? &zero : source, start,
                     slices.width);
  }
  return out != NULL;
}

// Combines the updates into a copy of `target`, or without an operation writes them there.
static bool scatter(Call *call, Tensor target, size_t index_input, const Arithmetic *op) {
  Tensor updates = call->in[index_input + 1];
  DType dtype = target.dtype;
  Slices slices = {0};
  if (!same_dtypes(call, (Tensor[]){target, updates}, 2) ||
      !read_slices(call, &slices, index_input, target.shape) ||
      !require_shape(call, &updates, slices.dims) || !afford(call, updates.count) ||
      (op &&
       !(require_arithmetic(call, op, dtype) && convert(call, &updates, working_dtype(dtype)))))
    return false;
  void *out = convert_to_copy(call, &target, updates.dtype);
  for (int64_t i = 0; i < slices.count && keep_working(call, slices.width); i++) {
    int64_t start = slice_start(call, &slices, i);
    if (start < 0) continue;
    if (op)
      accumulate(op, &target, start, &updates, i * slices.width, slices.width);
    else
      scatter_elements(out, (Stride){start, 1}, &updates, i * slices.width, slices.width);
  }
  return out && add_result(call, target, dtype);
}

static bool run_tensor_scatter(Call *call) {
  return scatter(call, call->in[0], 1, call->kernel->variant);
}

static bool run_scatter_nd(Call *call) {
  Tensor zeros;
  Dims dims;
  DType dtype = call->in[1].dtype;
  return read_dims(call, &dims, &call->in[2]) &&
         declare_tensor(call, call->scratch, &zeros, dtype, dims) &&
         scatter(call, zeros, 0, dtype == DT_BOOL ? &arithmetic_or : &arithmetic_add);
}

// Where the indices are checked, they must ascend.
static bool run_sparse_to_dense(Call *call) {
  Tensor indices = call->in[0], dense;
  const Tensor *values = &call->in[2];
  Dims dims, given = dims_of(&indices);
  int64_t count = given.rank > 0 ? given.at[0] : 1, depth = given.rank > 1 ? given.at[1] : 1;
  if (!require_integer(call, &indices) || !require_shape(call, &call->in[1], DIMS(depth)) ||
      !read_dims(call, &dims, &call->in[1]) || !same_dtypes(call, values, 2) ||
      !require_rank(call, 3, 0) || (given.rank > 2 && !require_rank(call, 0, 2)) ||
      (values->shape.rank > 0 && !require_shape(call, values, DIMS(count))) || !afford(call, count))
    return false;
  void *out = new_temporary(call, &dense, values->dtype, dims);
  if (!out) return false;
  copy_elements(out, &call->in[3], (Stride){0, 0}, dense.count);
  Slices slices = {&indices, dense.shape, (int)depth, .width = 1};
  bool must_ascend = call_flag(call, "validate_indices");
  for (int64_t i = 0, previous = -1; i < count && keep_going(call->context); i++) {
    int64_t at = slice_start(call, &slices, i);
    if (at < 0 || (must_ascend && at <= previous))
      return refuse(call, "an index is repeated or out of order");
    scatter_elements(out, (Stride){at, 1}, values, values->shape.rank ? i : 0, 1);
    previous = at;
  }
  return add_result(call, dense, dense.dtype);
}

// Each row of a matrix has bins of its own, except in the first version. Without weights, it
// counts.
static bool run_bincount(Call *call) {
  const Tensor *bins = call->in;
  Tensor weights = call->in[2], totals;
  DType dtype = weights.dtype;
  int64_t size;
  bool is_dense_op = call->kernel == &kernel_dense_bincount;
  bool is_binary = call_flag(call, "binary_output"), has_rows = is_dense_op && bins->shape.rank > 1;
  if (!require_integer(call, bins) || !require_number(call, &weights) ||
      !require_rank(call, 1, 0) || !read_int(call, &size, &call->in[1]) ||
      (has_rows && !require_rank(call, 0, 2)) || !afford(call, bins->count) ||
      (weights.count && !require_shape(call, &weights, dims_of(bins))))
    return false;
  if (size < 0) return refuse(call, "the number of bins is negative");
  bool counts = is_binary || weights.count == 0;
  if (counts) new_filled(call, &weights, dtype, SCALAR_DIMS, 1);
  Dims dims = has_rows ? DIMS(bins->shape.dims[0], size) : DIMS(size);
  if (!new_filled(call, &totals, dtype, dims, 0) || !convert(call, &weights, totals.dtype))
    return false;
  for (int64_t i = 0; i < bins->count && keep_going(call->context); i++) {
    int64_t bin = tensor_int(bins, i), row = has_rows ? i / bins->shape.dims[1] : 0;
    if (bin < 0) return refuse_index(call, bin, size);
    if (bin < size)
      accumulate(is_binary ? &arithmetic_maximum : &arithmetic_add, &totals, row * size + bin,
                 &weights, counts ? 0 : i, 1);
  }
  return add_result(call, totals, dtype);
}

const Kernel kernel_gather = {2, run_gather, NULL};
const Kernel kernel_gather_v2 = {3, run_gather, NULL};
const Kernel kernel_gather_nd = {2, run_gather_nd, NULL};
const Kernel kernel_scatter_nd = {3, run_scatter_nd, NULL};
const Kernel kernel_tensor_scatter_update = {3, run_tensor_scatter, NULL};
const Kernel kernel_tensor_scatter_add = {3, run_tensor_scatter, &arithmetic_add};
const Kernel kernel_tensor_scatter_sub = {3, run_tensor_scatter, &arithmetic_subtract};
const Kernel kernel_tensor_scatter_max = {3, run_tensor_scatter, &arithmetic_maximum};
const Kernel kernel_tensor_scatter_min = {3, run_tensor_scatter, &arithmetic_minimum};
const Kernel kernel_sparse_to_dense = {4, run_sparse_to_dense, NULL};
const Kernel kernel_bincount = {3, run_bincount, NULL};
const Kernel kernel_dense_bincount = {3, run_bincount, NULL};
