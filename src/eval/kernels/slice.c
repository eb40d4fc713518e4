// Ops that take ranges of one tensor's elements.
#include "eval/temporary.h"
#include "shapes/subscripts.h"

static bool add_slice(Call *call, Tensor x, const AxisRange *ranges, Dims dims) {
  return crop(call, &x, ranges) && reshape(call, &x, dims) && add_result(call, x, x.dtype);
}

static bool run_slice(Call *call) {
  Dims dims = dims_of(call->in);
  Ints firsts, counts;
  AxisRange ranges[MOST_DIMS];
  if (!require_rank(call, 1, 1) || !require_rank(call, 2, 1) ||
      !read_ints(call, &firsts, &call->in[1]) || !read_ints(call, &counts, &call->in[2]))
    return false;
  if (firsts.count != dims.rank || counts.count != dims.rank)
    return refuse(call, "the bounds are not for %d dimensions", dims.rank);
  for (int i = 0; i < dims.rank; i++) {
    int64_t first = firsts.at[i], left = first < 0 ? -1 : dims.at[i] - first;
    dims.at[i] = counts.at[i] == -1 ? left : counts.at[i];
    if (dims.at[i] < 0 || dims.at[i] > left)
      return refuse(call, "the slice reaches outside axis %d", i);
    ranges[i] = (AxisRange){first, 1, dims.at[i]};
  }
  return add_slice(call, call->in[0], ranges, dims);
}

// The lowest numbers would count as unknown, and reach no further than the lowest known one.
static bool read_bounds(Call *call, Ints *bounds, size_t input) {
  if (!require_rank(call, input, 1) || !read_ints(call, bounds, &call->in[input])) return false;
  for (int i = 0; i < bounds->count; i++)
    if (!int_is_known(bounds->at[i])) bounds->at[i] = INT64_MIN / 2 + 1;
  return true;
}

static bool run_strided_slice(Call *call) {
  Subscripts subscripts = {
      .open_begins = (uint64_t)call_int(call, "begin_mask"),
      .open_ends = (uint64_t)call_int(call, "end_mask"),
      .ellipses = (uint64_t)call_int(call, "ellipsis_mask"),
      .new_axes = (uint64_t)call_int(call, "new_axis_mask"),
      .indices = (uint64_t)call_int(call, "shrink_axis_mask"),
  };
  if (!read_bounds(call, &subscripts.begins, 1) || !read_bounds(call, &subscripts.ends, 2) ||
      !read_bounds(call, &subscripts.steps, 3))
    return false;
  subscripts.count = subscripts.begins.count;
  if (subscripts.ends.count != subscripts.count || subscripts.steps.count != subscripts.count)
    return refuse(call, "the numbers of bounds and of steps differ");
  Selection selection;
  if (!subscripts_select(&selection, &subscripts, dims_of(call->in)))
    return refuse(call, "%s", selection.fault);
  if (dims_product(selection.dims) < 0) return add_view(call, call->in, selection.dims);
  return add_slice(call, call->in[0], selection.ranges, selection.dims);
}

// ---- Cutting along one axis

static bool add_part(Call *call, const Tensor *source, int axis, AxisRange range, bool drops_axis) {
  Dims dims = dims_of(source);
  AxisRange ranges[MOST_DIMS];
  for (int i = 0; i < dims.rank; i++) ranges[i] = i == axis ? range : (AxisRange){0, 1, dims.at[i]};
  dims = dims_splice(dims, axis, 1, drops_axis ? SCALAR_DIMS : DIMS(range.count));
  return keep_going(call->context) && add_slice(call, *source, ranges, dims);
}

static bool run_unpack(Call *call) {
  int64_t count = call_int(call, "num");
  int axis;
  if (!normalize_axis(call, &axis, call_int(call, "axis"), call->in->shape.rank)) return false;
  if (call->in->shape.dims[axis] != count) return refuse(call, "num is not the size of the axis");
  if (!expect_outputs(call, count)) return false;
  for (int64_t i = 0; i < count; i++)
    if (!add_part(call, call->in, axis, (AxisRange){i, 1, 1}, true)) return false;
  return true;
}

static bool run_split(Call *call) {
  const Tensor *source = &call->in[1];
  int64_t count = call_int(call, "num_split");
  int axis;
  if (!read_axis(call, &axis, call->in, source->shape.rank) || !expect_outputs(call, count))
    return false;
  int64_t size = source->shape.dims[axis] / count;
  if (size * count != source->shape.dims[axis]) return refuse(call, "the parts are not equal");
  for (int64_t i = 0; i < count; i++)
    if (!add_part(call, source, axis, (AxisRange){i * size, 1, size}, false)) return false;
  return true;
}

static bool run_split_by_sizes(Call *call) {
  const Tensor *sizes = &call->in[1], axis_input = as_scalar(call->in[2]);
  int64_t count = call_int(call, "num_split");
  int axis;
  if (count && count != sizes->count) return refuse(call, "num_split is not the number of sizes");
  if (!require_integer(call, sizes) || !read_axis(call, &axis, &axis_input, call->in->shape.rank) ||
      !expect_outputs(call, sizes->count))
    return false;
  // One size may be -1, for what the others leave.
  int64_t rest = call->in->shape.dims[axis], open_count = 0, first = 0;
  for (int64_t i = 0; i < sizes->count && rest >= 0; i++) {
    int64_t size = tensor_int(sizes, i);
    open_count += size == -1;
    if (size != -1) rest = size < 0 ? -1 : rest - size;
  }
  if (rest < 0 || open_count > 1 || (rest && !open_count))
    return refuse(call, "the sizes do not add up to that of the axis");
  for (int64_t i = 0; i < sizes->count; i++) {
    int64_t size = tensor_int(sizes, i) == -1 ? rest : tensor_int(sizes, i);
    if (!add_part(call, call->in, axis, (AxisRange){first, 1, size}, false)) return false;
    first += size;
  }
  return true;
}

const Kernel kernel_slice = {3, run_slice, NULL};
const Kernel kernel_strided_slice = {4, run_strided_slice, NULL};
const Kernel kernel_unpack = {1, run_unpack, NULL};
const Kernel kernel_split = {2, run_split, NULL};
const Kernel kernel_split_v = {3, run_split_by_sizes, NULL};
