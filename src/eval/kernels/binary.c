// Arithmetic, logic and comparisons on two operands that broadcast.
#include "eval/kernels/binary.h"

#include <math.h>

// ---- Real numbers. A double has over twice a float's digits, so rounding again changes nothing.

static double add_reals(double a, double b) {
  return a + b;
}
static double subtract_reals(double a, double b) {
  return a - b;
}
static double multiply_reals(double a, double b) {
  return a * b;
}
static double divide_reals(double a, double b) {
  return a / b;
}
static double multiply_unless_zero(double a, double b) {
  return b == 0 ? 0 : a * b;
}
static double divide_unless_zero(double a, double b) {
  return b == 0 ? 0 : a / b;
}
static double larger_real(double a, double b) {
  return isnan(b) || a < b ? b : a;
}
static double smaller_real(double a, double b) {
  return isnan(b) || b < a ? b : a;
}
static double square_real(double a) {
  return a * a;
}

static double floor_mod_reals(double a, double b) {
  double rest = fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

// ---- Integers. They wrap, and storing cuts them to their type. False where TensorFlow has no
// result.

#define WRAPPING(name, expression)                                                                 \
  static bool name(int64_t *result, int64_t left, int64_t right, DType dtype) {                    \
    uint64_t a = (uint64_t)left, b = (uint64_t)right;                                              \
    (void)dtype;                                                                                   \
    *result = (int64_t)(expression);                                                               \
    return true;                                                                                   \
  }

WRAPPING(add_ints, a + b)
WRAPPING(subtract_ints, a - b)
WRAPPING(multiply_ints, (a * b))
WRAPPING(squared_difference_ints, (a - b) * (a - b))
WRAPPING(and_ints, (a & b))
WRAPPING(or_ints, a | b)
WRAPPING(xor_ints, a ^ b)

static bool is_below(int64_t a, int64_t b, DType dtype) {
  return dtype == DT_UINT64 ? (uint64_t)a < (uint64_t)b : a < b;
}

static bool larger_int(int64_t *result, int64_t a, int64_t b, DType dtype) {
  *result = is_below(a, b, dtype) ? b : a;
  return true;
}

static bool smaller_int(int64_t *result, int64_t a, int64_t b, DType dtype) {
  *result = is_below(b, a, dtype) ? b : a;
  return true;
}

static bool divide_ints(int64_t *result, int64_t a, int64_t b, DType dtype) {
  bool overflows =
      b == -1 && ((dtype == DT_INT32 && a == INT32_MIN) || (dtype == DT_INT64 && a == INT64_MIN));
  if (b == 0 || overflows) return false;
  *result = dtype == DT_UINT64 ? (int64_t)((uint64_t)a / (uint64_t)b) : a / b;
  return true;
}

static bool mod_ints(int64_t *result, int64_t a, int64_t b, DType dtype) {
  return divide_ints(result, a, b, dtype) && multiply_ints(result, *result, b, dtype) &&
         subtract_ints(result, a, *result, dtype);
}

static bool floor_mod_ints(int64_t *result, int64_t a, int64_t b, DType dtype) {
  if (!mod_ints(result, a, b, dtype)) return false;
  if (*result != 0 && is_below(*result, 0, dtype) != is_below(b, 0, dtype)) *result += b;
  return true;
}

static bool floor_divide_ints(int64_t *result, int64_t a, int64_t b, DType dtype) {
  if (!divide_ints(result, a, b, dtype)) return false;
  if (is_below(a, 0, dtype) != is_below(b, 0, dtype) && a % b != 0) *result -= 1;
  return true;
}

static bool power_ints(int64_t *result, int64_t base, int64_t exponent, DType dtype) {
  if (is_below(exponent, 0, dtype)) return false;
  uint64_t product = 1, factor = (uint64_t)base;
  for (uint64_t bits = (uint64_t)exponent; bits; bits >>= 1, factor *= factor)
    if (bits & 1) product *= factor;
  *result = (int64_t)product;
  return true;
}

static int64_t shift_distance(int64_t wanted, DType dtype) {
  int64_t most = 8 * (int64_t)dtype_size(dtype) - 1;
  if (is_below(wanted, 0, dtype)) return 0;
  return is_below(most, wanted, dtype) ? most : wanted;
}

static bool shift_left(int64_t *result, int64_t a, int64_t b, DType dtype) {
  *result = (int64_t)((uint64_t)a << shift_distance(b, dtype));
  return true;
}

static bool shift_right(int64_t *result, int64_t a, int64_t b, DType dtype) {
  int64_t distance = shift_distance(b, dtype);
  *result = is_below(a, 0, dtype) ? ~(~a >> distance) : (int64_t)((uint64_t)a >> distance);
  return true;
}

const Arithmetic arithmetic_add = {add_reals, add_ints, .symbol = '+'};
const Arithmetic arithmetic_multiply = {multiply_reals, multiply_ints, .symbol = '*'};
const Arithmetic arithmetic_maximum = {.reals = larger_real, .ints = larger_int};
const Arithmetic arithmetic_minimum = {.reals = smaller_real, .ints = smaller_int};
const Arithmetic arithmetic_and = {.ints = and_ints, .is_logical = true};
const Arithmetic arithmetic_or = {.ints = or_ints, .is_logical = true};

bool arithmetic_accepts(const Arithmetic *arithmetic, DType dtype) {
  if (arithmetic->is_logical) return dtype == DT_BOOL;
  if (dtype_class(dtype) == DTYPE_FLOATING) return arithmetic->reals != NULL;
  return dtype_is_integer(dtype) && arithmetic->ints;
}

// ---- Runs

static Floats flush_floats(Floats values) {
  FloatBits bits = (FloatBits)values;
  return (Floats)(bits & ~(((bits & 0x7F800000) == 0) & 0x7FFFFFFF));
}

// Weights are floats, so these go four at a time.
static void combine_floats(float *out, char symbol, const Tensor *in, const Walk *walk) {
  Floats a[RUN_LENGTH / 4], b[RUN_LENGTH / 4];
  int64_t last = (walk->count - 1) / 4;
  a[last] = b[last] = (Floats){1, 1, 1, 1};
  copy_elements(a, &in[0], walk->operands[0], walk->count);
  copy_elements(b, &in[1], walk->operands[1], walk->count);
  for (int64_t i = 0; i <= last; i++) {
    Floats x = flush_floats(a[i]), y = flush_floats(b[i]);
    switch (symbol) {
    case '*': a[i] = flush_floats(x * y); break;
    case '/': a[i] = flush_floats(x / y); break;
    case '+': a[i] = flush_floats(x + y); break;
    default: a[i] = flush_floats(x - y); break;
    }
  }
  memcpy(out + walk->at, a, (size_t)walk->count * sizeof *out);
}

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

static bool combine(Call *call, void *out, const Arithmetic *op, const Tensor *in) {
  if (!arithmetic_accepts(op, in->dtype)) return refuse_dtype(call, in->dtype);
  Walk walk;
  walk_broadcast(&walk, last_output(call), in, 2);
  while (walk_next(call->context, &walk)) {
    if (in->dtype == DT_FLOAT && op->symbol)
      combine_floats(out, op->symbol, in, &walk);
    else if (dtype_class(in->dtype) == DTYPE_FLOATING)
      combine_reals(out, op, in, &walk);
    else if (!combine_ints(out, op, in, &walk))
      return refuse(call, "%s",
                    op->ints == power_ints ? "an integer has a negative exponent"
                                           : "an integer division is by zero or overflows");
  }
  return !failed(call->context);
}

// ---- Kernels

static void *add_broadcast_output(Call *call, DType dtype, const Tensor *in, size_t count) {
  Dims dims = {0};
  bool is_uniform = true;
  if (!same_dtypes(call, in, count)) return NULL;
  for (size_t i = 0; i < count; i++) {
    if (!dims_broadcast(call, &dims, in[i].shape)) return NULL;
    is_uniform &= in[i].stored <= 1;
  }
  return add_output(call, dtype, dims_shape(&dims), is_uniform);
}

static bool run_arithmetic(Call *call) {
  void *out = add_broadcast_output(call, call->in->dtype, call->in, 2);
  return out && combine(call, out, call->kernel->variant, call->in);
}

static bool run_bias_add(Call *call) {
  Tensor in[2] = {call->in[0], call->in[1]};
  Attr format = call_attr(call, "data_format");
  int rank = in[0].shape.rank;
  int axis = attr_is(format, ATTR_STRING) && str_is(format.bytes, "NCHW") ? 1 : rank - 1;
  if (rank < 2 || in[1].shape.rank != 1 || in[1].count != in[0].shape.dims[axis])
    return refuse_shapes(call, in[0].shape, in[1].shape);
  Dims bias = dims_of(in[1].shape);
  while (bias.rank < rank - axis) bias.dims[bias.rank++] = 1;
  in[1].shape = dims_shape(&bias);
  void *out = add_broadcast_output(call, in->dtype, in, 2);
  return out && combine(call, out, &arithmetic_add, in);
}

static bool run_add_n(Call *call) {
  const Tensor *in = call->in;
  if (call->in_count == 1) return add_view(call, in, in->shape);
  for (size_t i = 1; i < call->in_count; i++)
    if (!shape_equal(in->shape, in[i].shape)) return refuse_shapes(call, in->shape, in[i].shape);
  void *out = add_broadcast_output(call, in->dtype, in, call->in_count);
  for (size_t i = 1; out && i < call->in_count; i++)
    if (!combine(call, out, &arithmetic_add, (Tensor[]){i == 1 ? *in : *last_output(call), in[i]}))
      return false;
  return out != NULL;
}

// A comparison is the set of outcomes for which it holds.
enum { BELOW = 1, SAME = 2, ABOVE = 4, UNORDERED = 8 };

static int compare_reals(double a, double b) {
  if (isunordered(a, b)) return UNORDERED;
  return a == b ? SAME : a < b ? BELOW : ABOVE;
}

static int compare_ints(int64_t a, int64_t b, DType dtype) {
  return a == b ? SAME : is_below(a, b, dtype) ? BELOW : ABOVE;
}

static int compare_strings(const Tensor *in, const Stride *from, int64_t i) {
  Str a = tensor_string(&in[0], from[0].start + i * from[0].step);
  return str_equal(a, tensor_string(&in[1], from[1].start + i * from[1].step)) ? SAME : UNORDERED;
}

static bool run_comparison(Call *call) {
  const Tensor *in = call->in;
  int wanted = *(const int *)call->kernel->variant;
  DTypeClass class = dtype_class(in->dtype);
  bool needs_order = !(wanted & BELOW) != !(wanted & ABOVE);
  if (class == DTYPE_COMPLEX || (class == DTYPE_TEXT && needs_order))
    return refuse_dtype(call, in->dtype);
  uint8_t *out = add_broadcast_output(call, DT_BOOL, in, 2);
  if (!out) return false;
  Walk walk;
  Run runs[2];
  walk_broadcast(&walk, last_output(call), in, 2);
  while (walk_next(call->context, &walk)) {
    load_operands(runs, in, &walk);
    for (int64_t i = 0; i < walk.count; i++) {
      int outcome = class == DTYPE_FLOATING ? compare_reals(runs[0].reals[i], runs[1].reals[i])
                    : class == DTYPE_TEXT
                        ? compare_strings(in, walk.operands, i)
                        : compare_ints(runs[0].ints[i], runs[1].ints[i], in->dtype);
      out[walk.at + i] = (outcome & wanted) != 0;
    }
  }
  return true;
}

// clang-format off
#define ARITHMETIC(...) {2, run_arithmetic, &(const Arithmetic){__VA_ARGS__}}
#define COMPARISON(...) {2, run_comparison, &(const int){__VA_ARGS__}}
// clang-format on

const Kernel kernel_add = {2, run_arithmetic, &arithmetic_add};
const Kernel kernel_mul = {2, run_arithmetic, &arithmetic_multiply};
const Kernel kernel_maximum = {2, run_arithmetic, &arithmetic_maximum};
const Kernel kernel_minimum = {2, run_arithmetic, &arithmetic_minimum};
const Kernel kernel_logical_and = {2, run_arithmetic, &arithmetic_and};
const Kernel kernel_logical_or = {2, run_arithmetic, &arithmetic_or};
const Kernel kernel_add_n = {ANY_INPUT_COUNT, run_add_n, NULL};
const Kernel kernel_bias_add = {2, run_bias_add, NULL};
const Kernel kernel_sub = ARITHMETIC(subtract_reals, subtract_ints, .symbol = '-');
const Kernel kernel_div = ARITHMETIC(divide_reals, divide_ints, .symbol = '/');
const Kernel kernel_real_div = ARITHMETIC(divide_reals, .symbol = '/');
const Kernel kernel_floor_div = ARITHMETIC(divide_reals, floor_divide_ints, .then = floor);
const Kernel kernel_truncate_div = ARITHMETIC(divide_reals, divide_ints, .then = trunc);
const Kernel kernel_mod = ARITHMETIC(fmod, .ints = mod_ints);
const Kernel kernel_floor_mod = ARITHMETIC(floor_mod_reals, .ints = floor_mod_ints);
const Kernel kernel_pow = ARITHMETIC(pow, .ints = power_ints);
const Kernel kernel_squared_difference =
    ARITHMETIC(subtract_reals, squared_difference_ints, .then = square_real);
const Kernel kernel_mul_no_nan = ARITHMETIC(.reals = multiply_unless_zero);
const Kernel kernel_div_no_nan = ARITHMETIC(.reals = divide_unless_zero);
const Kernel kernel_atan2 = ARITHMETIC(.reals = atan2);
const Kernel kernel_bitwise_and = ARITHMETIC(.ints = and_ints);
const Kernel kernel_bitwise_or = ARITHMETIC(.ints = or_ints);
const Kernel kernel_bitwise_xor = ARITHMETIC(.ints = xor_ints);
const Kernel kernel_left_shift = ARITHMETIC(.ints = shift_left);
const Kernel kernel_right_shift = ARITHMETIC(.ints = shift_right);
const Kernel kernel_equal = COMPARISON(SAME);
const Kernel kernel_not_equal = COMPARISON(BELOW | ABOVE | UNORDERED);
const Kernel kernel_less = COMPARISON(BELOW);
const Kernel kernel_less_equal = COMPARISON(BELOW | SAME);
const Kernel kernel_greater = COMPARISON(ABOVE);
const Kernel kernel_greater_equal = COMPARISON(ABOVE | SAME);
