// Arithmetic, logic and comparisons on two operands that broadcast.
#include "eval/arithmetic.h"
#include "eval/elementwise.h"

#include <math.h>

static double divide(double a, double b) {
  return a / b;
}
static double subtract(double a, double b) {
  return a - b;
}
static double square(double a) {
  return a * a;
}
static double multiply_unless_zero(double a, double b) {
  return b == 0 ? 0 : a * b;
}
static double divide_unless_zero(double a, double b) {
  return b == 0 ? 0 : a / b;
}
static double nonzero_divided(double a, double b) {
  return a == 0 ? 0 : a / b;
}
static double nonzero_times_log(double a, double b) {
  return a == 0 ? 0 : a * log(b);
}
static double nonzero_times_log1p(double a, double b) {
  return a == 0 ? 0 : a * log1p(b);
}
static double floor_mod(double a, double b) {
  double rest = fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

// ---- Runs

static void load_operands(Run *runs, const Tensor *in, const Walk *walk) {
  for (int k = 0; k < 2; k++) {
    if (dtype_class(in->dtype) != DTYPE_FLOATING) {
      load_ints(runs[k].ints, &in[k], walk->operands[k], walk->count);
      continue;
    }
    load_reals(runs[k].reals, &in[k], walk->operands[k], walk->count);
    flush_denormals(runs[k].reals, in->dtype, walk->count);
  }
}

static void combine_floats(float *out, const Arithmetic *op, const Tensor *in, const Walk *walk) {
  Run runs[2];
  op->float_rows(out + walk->at, load_floats(&runs[0], &in[0], walk->operands[0], walk->count),
                 load_floats(&runs[1], &in[1], walk->operands[1], walk->count), walk->count);
}

static void combine_reals(void *out, const Arithmetic *op, const Tensor *in, const Walk *walk) {
  Run runs[2];
  double *values = runs[0].reals;
  load_operands(runs, in, walk);
  for (int64_t i = 0; i < walk->count; i++) values[i] = op->reals(values[i], runs[1].reals[i]);
  flush_denormals(values, in->dtype, walk->count);
  if (op->then) {
    round_reals(values, in->dtype, walk->count);
    for (int64_t i = 0; i < walk->count; i++) values[i] = op->then(values[i]);
    flush_denormals(values, in->dtype, walk->count);
  }
  store_reals(out, in->dtype, walk->at, values, walk->count);
}

static bool combine_ints(void *out, const Arithmetic *op, const Tensor *in, const Walk *walk) {
  Run runs[2];
  int64_t *values = runs[0].ints;
  load_operands(runs, in, walk);
  for (int64_t i = 0; i < walk->count; i++)
    if (!op->ints(&values[i], values[i], runs[1].ints[i], in->dtype)) return false;
  store_ints(out, in->dtype, walk->at, values, walk->count);
  return true;
}

// ---- Arithmetic

static bool combine(Call *call, const Arithmetic *op, const Tensor *in) {
  if (!same_dtypes(call, in, 2) || !require_arithmetic(call, op, in->dtype)) return false;
  Walk walk;
  void *out = add_elementwise_output(call, &walk, in->dtype, in, 2);
  while (out && walk_next(call->context, &walk)) {
    if (in->dtype == DT_FLOAT && op->float_rows)
      combine_floats(out, op, in, &walk);
    else if (dtype_class(in->dtype) == DTYPE_FLOATING)
      combine_reals(out, op, in, &walk);
    else if (!combine_ints(out, op, in, &walk))
      return refuse(call, "%s",
                    op->ints == integer_power ? "an integer has a negative exponent"
                                              : "an integer division is by zero or overflows");
  }
  return out != NULL;
}

static bool run_arithmetic(Call *call) {
  return combine(call, call->kernel->variant, call->in);
}

static bool run_real_division(Call *call) {
  return require_real(call, call->in) && run_arithmetic(call);
}

static bool run_bias_add(Call *call) {
  Tensor in[2] = {call->in[0], call->in[1]};
  int rank = in[0].shape.rank;
  int axis = str_is(call_string(call, "data_format"), "NCHW") ? 1 : rank - 1;
  if (rank < 2 || in[1].shape.rank != 1 || in[1].count != in[0].shape.dims[axis])
    return refuse_shapes(call, in[0].shape, in[1].shape);
  Dims bias = dims_of(&in[1]);
  while (bias.rank < rank - axis) bias = dims_append(bias, 1);
  in[1].shape = dims_as_shape(&bias);
  return combine(call, &arithmetic_add, in);
}

static bool run_add_n(Call *call) {
  // The sum starts as the first input, so the steps need not look among all of them for it.
  Call first = *call;
  first.in_count = 1;
  call->computation->spare_inputs = 0;
  Tensor sum = call->in[0];
  for (size_t i = 1; i < call->in_count; i++)
    if (!require_shape(call, &call->in[i], dims_of(&sum)) ||
        !apply_kernel(&first, &sum, &kernel_add, &call->in[i]))
      return false;
  return add_result(call, sum, sum.dtype);
}

static bool run_clip_by_value(Call *call) {
  Tensor x = call->in[0];
  for (int i = 1; i <= 2; i++)
    if (call->in[i].shape.rank > 0 && !require_shape(call, &call->in[i], dims_of(&x))) return false;
  return apply_kernel(call, &x, &kernel_minimum, &call->in[2]) &&
         apply_kernel(call, &x, &kernel_maximum, &call->in[1]) && add_result(call, x, x.dtype);
}

// ---- Comparisons. Each is the set of outcomes for which it holds.

enum { BELOW = 1, SAME = 2, ABOVE = 4, UNORDERED = 8 };

static int compare_reals(double a, double b) {
  if (isunordered(a, b)) return UNORDERED;
  return a == b ? SAME : a < b ? BELOW : ABOVE;
}

static int compare_ints(int64_t a, int64_t b, DType dtype) {
  return a == b ? SAME : integer_is_less(a, b, dtype) ? BELOW : ABOVE;
}

static int compare_strings(const Tensor *in, const Stride *from, int64_t i) {
  Str a = tensor_string(&in[0], from[0].start + i * from[0].step);
  return str_equal(a, tensor_string(&in[1], from[1].start + i * from[1].step)) ? SAME : UNORDERED;
}

// An equality may allow shapes that do not fit, and then finds the operands unequal as a whole.
static bool are_allowed_misfits(const Call *call) {
  Attr is_error = call_attr(call, "incompatible_shape_error");
  Dims dims = dims_of(call->in);
  return attr_is(is_error, ATTR_BOOL) && !is_error.boolean &&
         !dims_broadcast(&dims, dims_of(&call->in[1]));
}

static bool run_comparison(Call *call) {
  const Tensor *in = call->in;
  int wanted = *(const int *)call->kernel->variant;
  DTypeClass class = dtype_class(in->dtype);
  bool needs_order = !(wanted & BELOW) != !(wanted & ABOVE);
  if (!same_dtypes(call, in, 2)) return false;
  if (class == DTYPE_COMPLEX || (class == DTYPE_TEXT && needs_order))
    return refuse_dtype(call, in->dtype);
  if (are_allowed_misfits(call)) {
    uint8_t *verdict = add_output(call, DT_BOOL, SCALAR_DIMS, false);
    if (verdict) *verdict = (wanted & UNORDERED) != 0;
    return verdict != NULL;
  }
  Walk walk;
  Run runs[2];
  uint8_t *out = add_elementwise_output(call, &walk, DT_BOOL, in, 2);
  while (out && walk_next(call->context, &walk)) {
    load_operands(runs, in, &walk);
    for (int64_t i = 0; i < walk.count; i++) {
      int outcome = class == DTYPE_FLOATING ? compare_reals(runs[0].reals[i], runs[1].reals[i])
                    : class == DTYPE_TEXT
                        ? compare_strings(in, walk.operands, i)
                        : compare_ints(runs[0].ints[i], runs[1].ints[i], in->dtype);
      out[walk.at + i] = (outcome & wanted) != 0;
    }
  }
  return out != NULL;
}

// clang-format off
#define ARITHMETIC(...) {2, run_arithmetic, &(const Arithmetic){__VA_ARGS__}}
#define COMPARISON(outcomes) {2, run_comparison, &(const int){outcomes}}
// clang-format on

const Kernel kernel_add = {2, run_arithmetic, &arithmetic_add};
const Kernel kernel_sub = {2, run_arithmetic, &arithmetic_subtract};
const Kernel kernel_mul = {2, run_arithmetic, &arithmetic_multiply};
const Kernel kernel_div = {2, run_arithmetic, &arithmetic_divide};
const Kernel kernel_real_div = {2, run_real_division, &arithmetic_divide};
const Kernel kernel_maximum = {2, run_arithmetic, &arithmetic_maximum};
const Kernel kernel_minimum = {2, run_arithmetic, &arithmetic_minimum};
const Kernel kernel_logical_and = {2, run_arithmetic, &arithmetic_and};
const Kernel kernel_logical_or = {2, run_arithmetic, &arithmetic_or};
const Kernel kernel_add_n = {AT_LEAST_INPUTS(1), run_add_n, NULL};
const Kernel kernel_bias_add = {2, run_bias_add, NULL};
const Kernel kernel_clip_by_value = {3, run_clip_by_value, NULL};

const Kernel kernel_floor_div = ARITHMETIC(divide, integer_floor_divide, .then = floor);
const Kernel kernel_truncate_div = ARITHMETIC(divide, integer_divide, .then = trunc);
const Kernel kernel_mod = ARITHMETIC(fmod, .ints = integer_mod);
const Kernel kernel_floor_mod = ARITHMETIC(floor_mod, .ints = integer_floor_mod);
const Kernel kernel_pow = ARITHMETIC(pow, .ints = integer_power);
const Kernel kernel_squared_difference =
    ARITHMETIC(subtract, integer_squared_difference, .then = square);
const Kernel kernel_mul_no_nan = ARITHMETIC(.reals = multiply_unless_zero);
const Kernel kernel_div_no_nan = ARITHMETIC(.reals = divide_unless_zero);
const Kernel kernel_xdivy = ARITHMETIC(.reals = nonzero_divided);
const Kernel kernel_xlogy = ARITHMETIC(.reals = nonzero_times_log);
const Kernel kernel_xlog1py = ARITHMETIC(.reals = nonzero_times_log1p);
const Kernel kernel_atan2 = ARITHMETIC(.reals = atan2);
const Kernel kernel_bitwise_and = ARITHMETIC(.ints = integer_and);
const Kernel kernel_bitwise_or = ARITHMETIC(.ints = integer_or);
const Kernel kernel_bitwise_xor = ARITHMETIC(.ints = integer_xor);
const Kernel kernel_left_shift = ARITHMETIC(.ints = integer_shift_left);
const Kernel kernel_right_shift = ARITHMETIC(.ints = integer_shift_right);

const Kernel kernel_equal = COMPARISON(SAME);
const Kernel kernel_not_equal = COMPARISON(BELOW | ABOVE | UNORDERED);
const Kernel kernel_less = COMPARISON(BELOW);
const Kernel kernel_less_equal = COMPARISON(BELOW | SAME);
const Kernel kernel_greater = COMPARISON(ABOVE);
const Kernel kernel_greater_equal = COMPARISON(ABOVE | SAME);
