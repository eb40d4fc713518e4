// Ops that take some of one tensor's elements.
#include "eval/walk.h"
#include "shapes/axis_range.h"

#include <inttypes.h>

static void take_everything(AxisRange *ranges, Shape shape) {
  for (int i = 0; i < shape.rank; i++) ranges[i] = (AxisRange){0, 1, shape.dims[i]};
}

static bool add_slice(Call *call, const Tensor *source, const AxisRange *ranges, const Dims *dims) {
  Shape shape = source->shape;
  Walk walk;
  walk_init(&walk);
  for (int i = 0; i < shape.rank; i++) {
    int64_t stride = extents_product(shape, i + 1, shape.rank), count = ranges[i].count;
    if (count > 0) walk.operands[0].start += ranges[i].first * stride;
    walk_add_axis(&walk,
                  (WalkAxis){.size = count, .steps = {count > 1 ? ranges[i].step * stride : 0}});
  }
  return add_walked_output(call, source, dims_shape(dims), &walk);
}

static bool run_slice(Call *call) {
  Shape shape = call->in->shape;
  Dims begin, size;
  AxisRange ranges[KERNEL_MAX_RANK];
  if (!read_ints(call, &begin, &call->in[1]) || !read_ints(call, &size, &call->in[2])) return false;
  if (begin.rank != shape.rank || size.rank != shape.rank)
    return refuse(call, "the bounds are not for %d dimensions", shape.rank);
  for (int i = 0; i < shape.rank; i++) {
    int64_t first = begin.dims[i], left = first < 0 ? -1 : shape.dims[i] - first;
    if (size.dims[i] == -1) size.dims[i] = left;
    if (size.dims[i] < 0 || size.dims[i] > left)
      return refuse(call, "the slice reaches outside axis %d", i);
    ranges[i] = (AxisRange){first, 1, size.dims[i]};
  }
  return add_slice(call, call->in, ranges, &size);
}

// ---- StridedSlice, which is Python's x[a:b:c, i, ..., None]

typedef struct {
  Dims begin, end, steps;
  int64_t open_begins, open_ends, ellipses, new_axes, single_indexes; // A bit for each item.
} Subscripts;

static bool read_subscripts(Call *call, Subscripts *items) {
  *items = (Subscripts){
      .open_begins = call_int(call, "begin_mask"),
      .open_ends = call_int(call, "end_mask"),
      .ellipses = call_int(call, "ellipsis_mask"),
      .single_indexes = call_int(call, "shrink_axis_mask"),
  };
  items->new_axes = call_int(call, "new_axis_mask") & ~items->ellipses;
  if (!read_ints(call, &items->begin, &call->in[1]) ||
      !read_ints(call, &items->end, &call->in[2]) || !read_ints(call, &items->steps, &call->in[3]))
    return false;
  int count = items->begin.rank;
  bool is_sound = items->end.rank == count && items->steps.rank == count &&
                  (uint64_t)items->ellipses >> count == 0 &&
                  (items->ellipses & (items->ellipses - 1)) == 0;
  return is_sound || refuse(call, "the subscripts contradict each other");
}

static bool resolve_range(Call *call, AxisRange *range, const Subscripts *items, int i,
                          int64_t size) {
  int64_t begin = items->begin.dims[i], end = items->end.dims[i], step = items->steps.dims[i];
  if (step == 0) return refuse(call, "a stride is zero");
  if (items->single_indexes >> i & 1) {
    *range = (AxisRange){begin < 0 ? begin + size : begin, 1, 1};
    // With an open beginning, TensorFlow's kernel and its shape inference disagree.
    if (step < 0 || range->first < 0 || range->first >= size ||
        (begin && items->open_begins >> i & 1))
      return refuse(call, "the index %" PRId64 " is out of range", begin);
    return true;
  }
  if (items->open_begins >> i & 1) begin = step > 0 ? 0 : INT64_MAX;
  if (items->open_ends >> i & 1) end = step > 0 ? INT64_MAX : INT64_MIN;
  *range = range_between(begin, end, step, size);
  return true;
}

static bool run_strided_slice(Call *call) {
  Shape shape = call->in->shape;
  Subscripts items;
  if (!read_subscripts(call, &items)) return false;
  int count = items.begin.rank, skipped = shape.rank, axis = 0;
  for (int i = 0; i < count; i++) skipped -= !((items.ellipses | items.new_axes) >> i & 1);
  if (skipped < 0) return refuse(call, "there are more subscripts than dimensions");

  AxisRange ranges[KERNEL_MAX_RANK];
  Dims dims = {0};
  take_everything(ranges, shape);
  for (int i = 0; i < count && !failed(call->context); i++) {
    if (items.ellipses >> i & 1) {
      for (int k = 0; k < skipped; k++) dims_insert(call, &dims, dims.rank, shape.dims[axis++]);
    } else if (items.new_axes >> i & 1) {
      dims_insert(call, &dims, dims.rank, 1);
    } else if (resolve_range(call, &ranges[axis], &items, i, shape.dims[axis])) {
      if (!(items.single_indexes >> i & 1)) dims_insert(call, &dims, dims.rank, ranges[axis].count);
      axis++;
    }
  }
  while (axis < shape.rank) dims_insert(call, &dims, dims.rank, shape.dims[axis++]);
  return !failed(call->context) && add_slice(call, call->in, ranges, &dims);
}

// ---- Cutting along one axis

static bool add_part(Call *call, const Tensor *source, int axis, AxisRange range, bool drops_axis) {
  AxisRange ranges[KERNEL_MAX_RANK];
  take_everything(ranges, source->shape);
  ranges[axis] = range;
  Dims dims = dims_of(source->shape);
  dims.dims[axis] = range.count;
  if (drops_axis) dims_remove(&dims, axis);
  return keep_going(call->context) && add_slice(call, source, ranges, &dims);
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
  const Tensor *sizes = &call->in[1];
  int axis;
  if (!dtype_is_integer(sizes->dtype)) return refuse_dtype(call, sizes->dtype);
  if (!read_axis(call, &axis, &call->in[2], call->in->shape.rank) ||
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

static bool run_gather(Call *call) {
  const Tensor *source = call->in, *indexes = &call->in[1];
  Shape shape = source->shape;
  int axis;
  if (call_int(call, "batch_dims")) return refuse(call, "graft cannot compute it with batch_dims");
  if (!dtype_is_integer(indexes->dtype)) return refuse_dtype(call, indexes->dtype);
  if (!(call->in_count == 3 ? read_axis(call, &axis, &call->in[2], shape.rank)
                            : normalize_axis(call, &axis, 0, shape.rank)))
    return false;
  Dims dims = dims_of(shape);
  dims_remove(&dims, axis);
  for (int i = 0; i < indexes->shape.rank; i++)
    if (!dims_insert(call, &dims, axis + i, indexes->shape.dims[i])) return false;

  char *out = add_output(call, source->dtype, dims_shape(&dims), false);
  int64_t inner = extents_product(shape, axis + 1, shape.rank);
  for (int64_t i = 0; out && i * inner < last_output(call)->count; i++) {
    int64_t index = tensor_int(indexes, i % indexes->count), outer = i / indexes->count;
    if (index < 0 || index >= shape.dims[axis])
      return refuse(call, "the index %" PRId64 " is out of range", index);
    if (!keep_going(call->context)) return false;
    copy_elements(out + (size_t)(i * inner) * element_size(source->dtype), source,
                  (Stride){(outer * shape.dims[axis] + index) * inner, 1}, inner);
  }
  return out != NULL;
}

const Kernel kernel_slice = {3, run_slice, NULL};
const Kernel kernel_strided_slice = {4, run_strided_slice, NULL};
const Kernel kernel_unpack = {1, run_unpack, NULL};
const Kernel kernel_split = {2, run_split, NULL};
const Kernel kernel_split_v = {3, run_split_by_sizes, NULL};
const Kernel kernel_gather = {2, run_gather, NULL};
const Kernel kernel_gather_v2 = {3, run_gather, NULL};
