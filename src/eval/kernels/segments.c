// Ops that sort a tensor's rows into groups, by an index for each row.
#include "eval/arithmetic.h"

#include <math.h>

// The shape of what is left of `data` after the axes that `indices` covers.
static bool read_row(Call *call, Dims *row, const Tensor *data, const Tensor *indices) {
  int rank = indices->shape.rank;
  *row = dims_range(dims_of(data), rank, MOST_DIMS);
  if (rank > data->shape.rank || !shape_equal(indices->shape, (Shape){rank, data->shape.dims}))
    return refuse_shapes(call, data->shape, indices->shape);
  return require_integer(call, indices) && afford(call, indices->count) &&
         afford(call, data->count);
}

static bool run_dynamic_partition(Call *call) {
  const Tensor *data = call->in, *partitions = &call->in[1];
  int64_t count = call_int(call, "num_partitions");
  Dims row;
  if (!read_row(call, &row, data, partitions) || !expect_outputs(call, count)) return false;
  int64_t width = dims_product(row), *sizes = ARENA_NEW(call->scratch, int64_t, (size_t)count);
  for (int64_t i = 0; i < partitions->count && keep_going(call->context); i++) {
    int64_t part = tensor_int(partitions, i);
    if (part < 0 || part >= count) return refuse_index(call, part, count);
    sizes[part]++;
  }
  for (int64_t part = 0; part < count && keep_going(call->context); part++)
    add_output(call, data->dtype, dims_concat(DIMS(sizes[part]), row), false);
  for (int64_t i = partitions->count; i-- > 0 && keep_going(call->context);) {
    int64_t part = tensor_int(partitions, i);
    void *out = (void *)call->computation->outputs[part].data;
    scatter_elements(out, (Stride){--sizes[part] * width, 1}, data, i * width, width);
  }
  return true;
}

static bool run_dynamic_stitch(Call *call) {
  size_t count = call->in_count / 2;
  const Tensor *indices = call->in, *data = call->in + count;
  int64_t last = -1;
  Dims row, other;
  if (!same_dtypes(call, data, count) || !read_row(call, &row, data, indices)) return false;
  for (size_t k = 0; k < count; k++) {
    if (!read_row(call, &other, &data[k], &indices[k])) return false;
    if (!dims_refine(&other, row)) return refuse_shapes(call, data->shape, data[k].shape);
    for (int64_t i = 0; i < indices[k].count && keep_going(call->context); i++) {
      int64_t index = tensor_int(&indices[k], i);
      if (index < 0) return refuse(call, "an index is negative");
      if (index > last) last = index;
    }
  }
  Tensor merged;
  Dims dims = dims_concat(DIMS(last < 0 ? 0 : dim_add(last, 1)), row);
  void *out = new_zeros(call, &merged, data->dtype, dims);
  int64_t width = dims_product(row);
  for (size_t k = 0; k < count; k++)
    for (int64_t i = 0; i < indices[k].count && keep_working(call, width); i++)
      scatter_elements(out, (Stride){tensor_int(&indices[k], i) * width, 1}, &data[k], i * width,
                       width);
  return out && add_result(call, merged, merged.dtype);
}

// ---- Segments

// Combines each row into the total that its id names. A negative id drops the row.
static bool accumulate_rows(Call *call, const Arithmetic *op, Tensor *totals, Tensor data,
                            const Tensor *ids) {
  int64_t count = totals->shape.dims[0], width = axis_step(totals->shape, 0);
  convert(call, &data, totals->dtype);
  for (int64_t i = 0; i < ids->count && keep_going(call->context); i++) {
    int64_t id = tensor_int(ids, i);
    if (id >= count) return refuse_index(call, id, count);
    if (id >= 0) accumulate(op, totals, id * width, &data, i * width, width);
  }
  return !failed(call->context);
}

static bool run_unsorted_segments(Call *call) {
  const Arithmetic *op = call->kernel->variant;
  DType dtype = call->in->dtype;
  int64_t count;
  Dims row;
  Tensor totals;
  if (!require_arithmetic(call, op, dtype) || !read_row(call, &row, call->in, &call->in[1]) ||
      !read_int(call, &count, &call->in[2]))
    return false;
  if (count < 0) return refuse(call, "the number of segments is negative");
  double start = isinf(op->identity) ? copysign(largest_finite(dtype), op->identity) : op->identity;
  return new_filled(call, &totals, dtype, dims_concat(DIMS(count), row), start) &&
         accumulate_rows(call, op, &totals, call->in[0], &call->in[1]) &&
         add_result(call, totals, dtype);
}

typedef struct {
  const Arithmetic *arithmetic;
  double (*divisor)(double row_count); // NULL for none.
} Segments;

// How many segments there are, going by ids that must be in order.
static bool count_segments(Call *call, int64_t *count, const Tensor *ids) {
  int64_t last = 0;
  for (int64_t i = 0; i < ids->stored; i++) {
    if (tensor_int(ids, i) < last)
      return refuse(call, "the segment ids are negative or not sorted");
    last = tensor_int(ids, i);
  }
  *count = ids->count ? dim_add(last, 1) : 0;
  return true;
}

static void finish_segments(Call *call, const Segments *kind, Tensor *totals, const Tensor *ids) {
  int64_t width = axis_step(totals->shape, 0), first = 0, end = 0;
  for (int64_t id = 0; id * width < totals->count && keep_going(call->context); id++, first = end) {
    while (end < ids->count && tensor_int(ids, end) == id) end++;
    // The extreme of no rows is zero.
    if (end == first && isinf(kind->arithmetic->identity))
      memset(element_at(totals->data, totals->dtype, id * width), 0,
             (size_t)width * element_size(totals->dtype));
    if (end > first && kind->divisor)
      divide_totals(totals, id * width, width, kind->divisor((double)(end - first)));
  }
}

static bool reduce_segments(Call *call, Tensor data, size_t id_input) {
  const Segments *kind = call->kernel->variant;
  const Arithmetic *op = kind->arithmetic;
  const Tensor *ids = &call->in[id_input];
  int64_t count = 0;
  Dims row;
  Tensor totals;
  if (!require_arithmetic(call, op, data.dtype) || !require_rank(call, id_input, 1) ||
      !read_row(call, &row, &data, ids) || !count_segments(call, &count, ids) ||
      (id_input + 1 < call->in_count && !read_int(call, &count, ids + 1)) ||
      !new_filled(call, &totals, data.dtype, dims_concat(DIMS(count), row), op->identity) ||
      !accumulate_rows(call, op, &totals, data, ids))
    return false;
  finish_segments(call, kind, &totals, ids);
  return add_result(call, totals, data.dtype);
}

static bool run_segments(Call *call) {
  return reduce_segments(call, call->in[0], 1);
}

// A fourth input gives the number of segments.
static bool run_sparse_segments(Call *call) {
  Tensor rows = call->in[0];
  return apply_kernel(call, &rows, &kernel_gather, &call->in[1]) && reduce_segments(call, rows, 2);
}

static const Segments sums = {&arithmetic_add, NULL}, means = {&arithmetic_add, fabs},
                      scaled_sums = {&arithmetic_add, sqrt};

const Kernel kernel_dynamic_partition = {2, run_dynamic_partition, NULL};
const Kernel kernel_dynamic_stitch = {AT_LEAST_INPUTS(2), run_dynamic_stitch, NULL};
const Kernel kernel_unsorted_segment_sum = {3, run_unsorted_segments, &arithmetic_add};
const Kernel kernel_unsorted_segment_prod = {3, run_unsorted_segments, &arithmetic_multiply};
const Kernel kernel_unsorted_segment_max = {3, run_unsorted_segments, &arithmetic_maximum};
const Kernel kernel_unsorted_segment_min = {3, run_unsorted_segments, &arithmetic_minimum};
const Kernel kernel_segment_sum = {2, run_segments, &sums};
const Kernel kernel_segment_mean = {2, run_segments, &means};
const Kernel kernel_segment_prod = {2, run_segments, &(const Segments){&arithmetic_multiply, NULL}};
const Kernel kernel_segment_max = {2, run_segments, &(const Segments){&arithmetic_maximum, NULL}};
const Kernel kernel_segment_min = {2, run_segments, &(const Segments){&arithmetic_minimum, NULL}};
const Kernel kernel_sparse_segment_sum = {AT_LEAST_INPUTS(3), run_sparse_segments, &sums};
const Kernel kernel_sparse_segment_mean = {AT_LEAST_INPUTS(3), run_sparse_segments, &means};
const Kernel kernel_sparse_segment_sqrt_n = {AT_LEAST_INPUTS(3), run_sparse_segments, &scaled_sums};
