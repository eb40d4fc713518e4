// Ops that combine the elements along some axes. Reals add up as doubles, which agrees with
// TensorFlow to within its own rounding, whatever order its threads take.
#include "eval/kernels/binary.h"

#include <math.h>

typedef struct {
  const Arithmetic *arithmetic;
  double start; // The result for no elements.
  bool is_mean;
} Reduction;

// Where the elements for one result lie, and where each result's elements start.
typedef struct {
  Walk within, across;
  Dims dims;
} Groups;

static void group_elements(Groups *groups, Shape shape, const bool *is_reduced, bool keeps_axes) {
  walk_init(&groups->within);
  walk_init(&groups->across);
  groups->dims.rank = 0;
  for (int i = 0; i < shape.rank; i++) {
    WalkAxis axis = {.size = shape.dims[i], .steps = {extents_product(shape, i + 1, shape.rank)}};
    walk_add_axis(is_reduced[i] ? &groups->within : &groups->across, axis);
    if (keeps_axes || !is_reduced[i])
      groups->dims.dims[groups->dims.rank++] = is_reduced[i] ? 1 : axis.size;
  }
}

// The walk over the elements of result `i` of the present run.
static Walk group_walk(const Groups *groups, int64_t i) {
  Walk walk = groups->within;
  walk.operands[0].start = groups->across.operands[0].start + i * groups->across.operands[0].step;
  return walk;
}

// Weights are floats, so these go four at a time. A minimum is the maximum of the negatives.
static double largest_float(Call *call, float sign, Walk walk) {
  Floats run[RUN_LENGTH / 4], best = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
  FloatBits saw_nan = {0};
  while (walk_next(call->context, &walk)) {
    int64_t last = (walk.count - 1) / 4;
    run[last] = best * sign;
    copy_elements(run, call->in, walk.operands[0], walk.count);
    for (int64_t i = 0; i <= last; i++) {
      Floats values = run[i] * sign;
      FloatBits is_larger = values > best;
      saw_nan |= ~(is_larger | (values <= best));
      best = (Floats)(((FloatBits)values & is_larger) | ((FloatBits)best & ~is_larger));
    }
  }
  if (saw_nan[0] | saw_nan[1] | saw_nan[2] | saw_nan[3]) return NAN;
  double result = sign * fmaxf(fmaxf(best[0], best[1]), fmaxf(best[2], best[3]));
  flush_denormals(&result, DT_FLOAT, 1);
  return result;
}

static double reduce_reals(Call *call, const Reduction *reduction, Walk walk) {
  DType dtype = call->in->dtype;
  double result = reduction->start;
  if (dtype == DT_FLOAT && isinf(result)) return largest_float(call, result < 0 ? 1 : -1, walk);
  Run run;
  while (walk_next(call->context, &walk)) {
    load_reals(run.reals, call->in, walk.operands[0], walk.count);
    flush_denormals(run.reals, dtype, walk.count);
    for (int64_t i = 0; i < walk.count; i++)
      result = reduction->arithmetic->reals(result, run.reals[i]);
  }
  if (reduction->is_mean) result /= (double)walk.total;
  flush_denormals(&result, dtype, 1);
  return result;
}

static int64_t reduce_ints(Call *call, const Reduction *reduction, Walk walk) {
  if (walk.total == 0 && (reduction->is_mean || isinf(reduction->start)))
    refuse(call, "there are no elements");
  int64_t result = reduction->start == 1;
  Run run;
  while (walk_next(call->context, &walk)) {
    load_ints(run.ints, call->in, walk.operands[0], walk.count);
    if (walk.at == 0) result = run.ints[0];
    for (int64_t i = walk.at == 0; i < walk.count; i++)
      reduction->arithmetic->ints(&result, result, run.ints[i], call->in->dtype);
  }
  return reduction->is_mean && walk.total ? result / walk.total : result;
}

static bool run_reduction(Call *call) {
  const Reduction *reduction = call->kernel->variant;
  const Tensor *in = call->in;
  bool is_reduced[KERNEL_MAX_RANK];
  if (!arithmetic_accepts(reduction->arithmetic, in->dtype) ||
      (reduction->is_mean && in->dtype == DT_UINT64))
    return refuse_dtype(call, in->dtype);
  if (!read_axis_set(call, is_reduced, &in[1], in->shape.rank) || !afford(call, in->count))
    return false;
  Groups groups;
  group_elements(&groups, in->shape, is_reduced, call_flag(call, "keep_dims"));
  if (groups.within.total == 1) return add_view(call, in, dims_shape(&groups.dims));
  void *out = add_output(call, in->dtype, dims_shape(&groups.dims), false);
  while (out && walk_next(call->context, &groups.across)) {
    for (int64_t i = 0, at = groups.across.at; i < groups.across.count; i++, at++) {
      if (dtype_class(in->dtype) == DTYPE_FLOATING)
        element_set_double(out, in->dtype, at,
                           reduce_reals(call, reduction, group_walk(&groups, i)));
      else
        element_set_int(out, in->dtype, at, reduce_ints(call, reduction, group_walk(&groups, i)));
    }
  }
  return out != NULL;
}

// The first position of the largest element, or with a `sign` of -1 of the smallest.
static int64_t find_extreme(Call *call, double sign, Walk walk) {
  int64_t position = 0;
  double best = -INFINITY;
  Run run;
  while (walk_next(call->context, &walk)) {
    load_reals(run.reals, call->in, walk.operands[0], walk.count);
    flush_denormals(run.reals, call->in->dtype, walk.count);
    for (int64_t i = 0; i < walk.count; i++) {
      // TensorFlow starts from the lowest finite number, and a double cannot tell all int64 apart.
      if (!isfinite(run.reals[i]) ||
          (dtype_is_integer(call->in->dtype) && fabs(run.reals[i]) >= 0x1p53))
        refuse(call, "an element is NaN or too large");
      if (sign * run.reals[i] <= best) continue;
      best = sign * run.reals[i];
      position = walk.at + i;
    }
  }
  return position;
}

static bool run_find_extreme(Call *call) {
  const Tensor *in = call->in;
  DType dtype = call_dtype(call, "output_type", DT_INT64);
  bool is_reduced[KERNEL_MAX_RANK] = {false};
  int axis;
  if (!arithmetic_accepts(&arithmetic_maximum, in->dtype)) return refuse_dtype(call, in->dtype);
  if (!dtype_is_integer(dtype)) return refuse_dtype(call, dtype);
  if (!read_axis(call, &axis, &in[1], in->shape.rank) || !afford(call, in->count)) return false;
  if (in->shape.dims[axis] == 0) return refuse(call, "there are no elements");
  is_reduced[axis] = true;
  Groups groups;
  group_elements(&groups, in->shape, is_reduced, false);
  double sign = *(const double *)call->kernel->variant;
  void *out = add_output(call, dtype, dims_shape(&groups.dims), false);
  while (out && walk_next(call->context, &groups.across))
    for (int64_t i = 0; i < groups.across.count; i++)
      element_set_int(out, dtype, groups.across.at + i,
                      find_extreme(call, sign, group_walk(&groups, i)));
  return out != NULL;
}

typedef struct {
  const Tensor *tensor;
  int64_t rows, columns, row_step, column_step;
} Matrix;

static Matrix matrix_of(const Tensor *tensor, bool is_transposed) {
  int64_t rows = tensor->shape.dims[0], columns = tensor->shape.dims[1];
  return is_transposed ? (Matrix){tensor, columns, rows, 1, columns}
                       : (Matrix){tensor, rows, columns, columns, 1};
}

// Elements `first` to `first + count` of one row of the product.
static void multiply_row(Call *call, double *sums, const Matrix *pair, int64_t row, int64_t first,
                         int64_t count) {
  const Matrix *a = &pair[0], *b = &pair[1];
  Run run;
  memset(sums, 0, (size_t)count * sizeof *sums);
  for (int64_t k = 0; k < a->columns && keep_going(call->context); k++) {
    double factor = tensor_double(a->tensor, row * a->row_step + k * a->column_step);
    Stride from = {k * b->row_step + first * b->column_step, b->column_step};
    load_reals(run.reals, b->tensor, from, count);
    for (int64_t i = 0; i < count; i++) sums[i] += factor * run.reals[i];
  }
  flush_denormals(sums, a->tensor->dtype, count);
}

static bool run_matmul(Call *call) {
  const Tensor *in = call->in;
  if (!same_dtypes(call, in, 2)) return false;
  if (dtype_class(in->dtype) != DTYPE_FLOATING) return refuse_dtype(call, in->dtype);
  if (in[0].shape.rank != 2 || in[1].shape.rank != 2)
    return refuse_shapes(call, in[0].shape, in[1].shape);
  Matrix pair[2] = {matrix_of(&in[0], call_flag(call, "transpose_a")),
                    matrix_of(&in[1], call_flag(call, "transpose_b"))};
  if (pair[0].columns != pair[1].rows) return refuse_shapes(call, in[0].shape, in[1].shape);
  int64_t rows = pair[0].rows, columns = pair[1].columns, steps;
  if (__builtin_mul_overflow(in->count, columns, &steps)) steps = INT64_MAX;
  if (!afford(call, steps)) return false;
  void *out = add_output(call, in->dtype, (Shape){2, (int64_t[]){rows, columns}}, false);
  Run sums;
  for (int64_t at = 0, count; out && at < rows * columns && keep_going(call->context);
       at += count) {
    int64_t first = at % columns;
    count = columns - first < RUN_LENGTH ? columns - first : RUN_LENGTH;
    multiply_row(call, sums.reals, pair, at / columns, first, count);
    store_reals(out, in->dtype, at, sums.reals, count);
  }
  return out != NULL;
}

// clang-format off
#define REDUCTION(...) {2, run_reduction, &(const Reduction){__VA_ARGS__}}
// clang-format on

const Kernel kernel_sum = REDUCTION(&arithmetic_add, .start = 0);
const Kernel kernel_mean = REDUCTION(&arithmetic_add, .start = 0, .is_mean = true);
const Kernel kernel_prod = REDUCTION(&arithmetic_multiply, .start = 1);
const Kernel kernel_max = REDUCTION(&arithmetic_maximum, .start = -INFINITY);
const Kernel kernel_min = REDUCTION(&arithmetic_minimum, .start = INFINITY);
const Kernel kernel_all = REDUCTION(&arithmetic_and, .start = 1);
const Kernel kernel_any = REDUCTION(&arithmetic_or, .start = 0);
const Kernel kernel_arg_max = {2, run_find_extreme, &(const double){1}};
const Kernel kernel_arg_min = {2, run_find_extreme, &(const double){-1}};
const Kernel kernel_mat_mul = {2, run_matmul, NULL};
