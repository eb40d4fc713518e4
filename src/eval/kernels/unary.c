// Functions of one element.
#include "eval/arithmetic.h"
#include "eval/elementwise.h"

#include <math.h>

typedef struct {
  double (*reals)(double);
  int64_t (*ints)(int64_t, DType);
  // A faster form of `reals`, with the same results.
  void (*float_rows)(float *out, const float *in, int64_t count);
  bool is_logical; // `ints` serves booleans, and only them.
  bool gives_booleans;
  bool keeps_denormals; // It works on the bits, which the processor does not flush.
} Unary;

// Defines an expression of `x` for one number and for rows of floats. It must round at most once.
#define REAL_FUNCTIONS(name, expression)                                                           \
  static double name(double x) {                                                                   \
    return expression;                                                                             \
  }                                                                                                \
  static void name##_floats(float *out, const float *in, int64_t count) {                          \
    VECTORIZED                                                                                     \
    for (int64_t i = 0; i < count; i++) {                                                          \
      float x = flush_float(in[i]);                                                                \
      out[i] = flush_float(expression);                                                            \
    }                                                                                              \
  }
#define INTEGER_FUNCTION(name, expression)                                                         \
  static int64_t name(int64_t x, DType dtype) {                                                    \
    bool is_negative = integer_is_less(x, 0, dtype);                                               \
    uint64_t bits = (uint64_t)x;                                                                   \
    (void)is_negative, (void)bits;                                                                 \
    return (int64_t)(expression);                                                                  \
  }

REAL_FUNCTIONS(square, (x * x))
REAL_FUNCTIONS(reciprocal, 1 / x)
REAL_FUNCTIONS(relu, x < 0 ? 0 : x)
REAL_FUNCTIONS(relu6, x<0 ? 0 : x> 6 ? 6 : x)

INTEGER_FUNCTION(negate_int, 0 - bits)
INTEGER_FUNCTION(abs_int, is_negative ? 0 - bits : bits)
INTEGER_FUNCTION(sign_int, is_negative ? -1 : x != 0)
INTEGER_FUNCTION(square_int, (bits * bits))
INTEGER_FUNCTION(relu_int, is_negative ? 0 : x)
INTEGER_FUNCTION(relu6_int, is_negative ? 0 : bits > 6 ? 6 : x)
INTEGER_FUNCTION(invert_int, ~x)
INTEGER_FUNCTION(logical_not, !x)

static double negate(double x) {
  return -x;
}
static double sign(double x) {
  return isnan(x) ? x : (x > 0) - (x < 0);
}
static double reciprocal_root(double x) {
  return 1 / sqrt(x);
}
static double sigmoid(double x) {
  return 1 / (1 + exp(-x));
}
static double elu(double x) {
  return x < 0 ? expm1(x) : x;
}
static double selu(double x) {
  const double scale = 1.0507009873554805, alpha = 1.6732632423543772;
  return x < 0 ? scale * alpha * expm1(x) : scale * x;
}
static double softplus(double x) {
  return relu(x) + log1p(exp(-fabs(x)));
}
static double softsign(double x) {
  return x / (fabs(x) + 1);
}
static double log_gamma(double x) {
  return lgamma_r(x, &(int){0});
}
static double is_nan(double x) {
  return isnan(x) != 0;
}
static double is_infinite(double x) {
  return isinf(x) != 0;
}
static double is_finite(double x) {
  return isfinite(x) != 0;
}

static void map_run(void *out, const Unary *op, const Tensor *in, const Walk *walk) {
  Run run;
  if (in->dtype == DT_FLOAT && op->float_rows) {
    const float *floats = load_floats(&run, in, walk->operands[0], walk->count);
    op->float_rows((float *)out + walk->at, floats, walk->count);
  } else if (dtype_class(in->dtype) == DTYPE_FLOATING) {
    load_reals(run.reals, in, walk->operands[0], walk->count);
    if (!op->keeps_denormals) flush_denormals(run.reals, in->dtype, walk->count);
    for (int64_t i = 0; i < walk->count; i++) run.reals[i] = op->reals(run.reals[i]);
    if (!op->keeps_denormals) flush_denormals(run.reals, in->dtype, walk->count);
    store_reals(out, op->gives_booleans ? DT_BOOL : in->dtype, walk->at, run.reals, walk->count);
  } else {
    load_ints(run.ints, in, walk->operands[0], walk->count);
    for (int64_t i = 0; i < walk->count; i++) run.ints[i] = op->ints(run.ints[i], in->dtype);
    store_ints(out, in->dtype, walk->at, run.ints, walk->count);
  }
}

static bool accepts(const Unary *op, DType dtype) {
  if (op->is_logical) return dtype == DT_BOOL;
  if (dtype_class(dtype) == DTYPE_FLOATING) return op->reals != NULL;
  return dtype_is_integer(dtype) && op->ints;
}

static bool run_unary(Call *call) {
  const Unary *op = call->kernel->variant;
  const Tensor *in = call->in;
  if (!accepts(op, in->dtype)) return refuse_dtype(call, in->dtype);
  Walk walk;
  void *out = add_elementwise_output(call, &walk, op->gives_booleans ? DT_BOOL : in->dtype, in, 1);
  while (out && walk_next(call->context, &walk)) map_run(out, op, in, &walk);
  return out != NULL;
}

// The variant names the attribute that holds the slope.
static bool run_leaky_relu(Call *call) {
  const Tensor *in = call->in;
  if (!require_real(call, in)) return false;
  double slope = round_real(call_real(call, call->kernel->variant), in->dtype);
  Walk walk;
  Run run;
  void *out = add_elementwise_output(call, &walk, in->dtype, in, 1);
  while (out && walk_next(call->context, &walk)) {
    load_reals(run.reals, in, walk.operands[0], walk.count);
    VECTORIZED
    for (int64_t i = 0; i < walk.count; i++) run.reals[i] *= run.reals[i] > 0 ? 1 : slope;
    flush_denormals(run.reals, in->dtype, walk.count);
    store_reals(out, in->dtype, walk.at, run.reals, walk.count);
  }
  return out != NULL;
}

// clang-format off
#define UNARY(...) {1, run_unary, &(const Unary){__VA_ARGS__}}
// clang-format on

const Kernel kernel_neg = UNARY(negate, negate_int, .keeps_denormals = true);
const Kernel kernel_abs = UNARY(fabs, abs_int, .keeps_denormals = true);
const Kernel kernel_sign = UNARY(sign, .ints = sign_int);
const Kernel kernel_square = UNARY(square, square_int, .float_rows = square_floats);
const Kernel kernel_reciprocal = UNARY(reciprocal, .float_rows = reciprocal_floats);
const Kernel kernel_sqrt = UNARY(.reals = sqrt);
const Kernel kernel_rsqrt = UNARY(.reals = reciprocal_root);
const Kernel kernel_floor = UNARY(.reals = floor);
const Kernel kernel_ceil = UNARY(.reals = ceil);
const Kernel kernel_round = UNARY(.reals = rint);
const Kernel kernel_exp = UNARY(.reals = exp);
const Kernel kernel_expm1 = UNARY(.reals = expm1);
const Kernel kernel_log = UNARY(.reals = log);
const Kernel kernel_log1p = UNARY(.reals = log1p);
const Kernel kernel_sin = UNARY(.reals = sin);
const Kernel kernel_cos = UNARY(.reals = cos);
const Kernel kernel_tan = UNARY(.reals = tan);
const Kernel kernel_asin = UNARY(.reals = asin);
const Kernel kernel_acos = UNARY(.reals = acos);
const Kernel kernel_atan = UNARY(.reals = atan);
const Kernel kernel_sinh = UNARY(.reals = sinh);
const Kernel kernel_cosh = UNARY(.reals = cosh);
const Kernel kernel_tanh = UNARY(.reals = tanh);
const Kernel kernel_asinh = UNARY(.reals = asinh);
const Kernel kernel_acosh = UNARY(.reals = acosh);
const Kernel kernel_atanh = UNARY(.reals = atanh);
const Kernel kernel_erf = UNARY(.reals = erf);
const Kernel kernel_erfc = UNARY(.reals = erfc);
const Kernel kernel_lgamma = UNARY(.reals = log_gamma);

const Kernel kernel_relu = UNARY(relu, relu_int, .float_rows = relu_floats);
const Kernel kernel_relu6 = UNARY(relu6, relu6_int, .float_rows = relu6_floats);
const Kernel kernel_sigmoid = UNARY(.reals = sigmoid);
const Kernel kernel_elu = UNARY(.reals = elu);
const Kernel kernel_selu = UNARY(.reals = selu);
const Kernel kernel_softplus = UNARY(.reals = softplus);
const Kernel kernel_softsign = UNARY(.reals = softsign);
const Kernel kernel_leaky_relu = {1, run_leaky_relu, "alpha"};

const Kernel kernel_is_nan = UNARY(is_nan, .gives_booleans = true);
const Kernel kernel_is_inf = UNARY(is_infinite, .gives_booleans = true);
const Kernel kernel_is_finite = UNARY(is_finite, .gives_booleans = true);
const Kernel kernel_invert = UNARY(.ints = invert_int);
const Kernel kernel_logical_not = UNARY(.ints = logical_not, .is_logical = true);
