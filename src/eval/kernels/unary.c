// Functions of one element, and casts.
#include "eval/walk.h"

#include <math.h>

typedef struct {
  double (*reals)(double);
  int64_t (*ints)(int64_t);
  bool is_logical; // `ints` serves booleans, and only them.
  bool gives_booleans;
  bool keeps_denormals; // It works on the bits, which the processor does not flush.
} Unary;

static double negate_real(double x) {
  return -x;
}
static double sign_real(double x) {
  return isnan(x) ? x : (x > 0) - (x < 0);
}
static double square_real(double x) {
  return x * x;
}
static double reciprocal(double x) {
  return 1 / x;
}
static double reciprocal_root(double x) {
  return 1 / sqrt(x);
}
static double sigmoid(double x) {
  return 1 / (1 + exp(-x));
}
static double relu_real(double x) {
  return x < 0 ? 0 : x;
}
static double relu6_real(double x) {
  return x > 6 ? 6 : relu_real(x);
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

static int64_t negate_int(int64_t x) {
  return (int64_t)(0 - (uint64_t)x);
}
static int64_t abs_int(int64_t x) {
  return x < 0 ? negate_int(x) : x;
}
static int64_t sign_int(int64_t x) {
  return (x > 0) - (x < 0);
}
static int64_t square_int(int64_t x) {
  return (int64_t)((uint64_t)x * (uint64_t)x);
}
static int64_t relu_int(int64_t x) {
  return x < 0 ? 0 : x;
}
static int64_t invert_int(int64_t x) {
  return ~x;
}
static int64_t logical_not(int64_t x) {
  return !x;
}

static bool accepts(const Unary *op, DType dtype) {
  if (op->is_logical) return dtype == DT_BOOL;
  if (dtype_class(dtype) == DTYPE_FLOATING) return op->reals != NULL;
  // The functions above would take the upper half of uint64 for negative.
  return dtype_is_integer(dtype) && op->ints && (dtype != DT_UINT64 || op->ints == invert_int);
}

static void *start_mapping(Call *call, Walk *walk, DType dtype) {
  void *out = add_output(call, dtype, call->in->shape, call->in->stored <= 1);
  if (out) walk_broadcast(walk, last_output(call), call->in, 1);
  return out;
}

static bool run_unary(Call *call) {
  const Unary *op = call->kernel->variant;
  const Tensor *in = call->in;
  if (!accepts(op, in->dtype)) return refuse_dtype(call, in->dtype);
  DType dtype = op->gives_booleans ? DT_BOOL : in->dtype;
  Walk walk;
  Run run;
  void *out = start_mapping(call, &walk, dtype);
  while (out && walk_next(call->context, &walk)) {
    if (dtype_class(in->dtype) != DTYPE_FLOATING) {
      load_ints(run.ints, in, walk.operands[0], walk.count);
      for (int64_t i = 0; i < walk.count; i++) run.ints[i] = op->ints(run.ints[i]);
      store_ints(out, dtype, walk.at, run.ints, walk.count);
      continue;
    }
    load_reals(run.reals, in, walk.operands[0], walk.count);
    if (!op->keeps_denormals) flush_denormals(run.reals, in->dtype, walk.count);
    for (int64_t i = 0; i < walk.count; i++) run.reals[i] = op->reals(run.reals[i]);
    if (!op->keeps_denormals) flush_denormals(run.reals, in->dtype, walk.count);
    store_reals(out, dtype, walk.at, run.reals, walk.count);
  }
  return out != NULL;
}

// What a float outside an integer type's range becomes differs from one processor to the next.
static bool fit_integer_type(const double *values, int64_t count, DType dtype) {
  int bits = dtype == DT_INT4 || dtype == DT_UINT4 ? 4 : 8 * (int)dtype_size(dtype);
  bool is_signed = dtype_class(dtype) == DTYPE_SIGNED;
  double end = ldexp(1, bits - is_signed), lowest = is_signed ? -end : 0;
  for (int64_t i = 0; i < count; i++)
    if (!(values[i] < end && (values[i] >= lowest || values[i] > lowest - 1))) return false;
  return true;
}

static bool cast_reals(Call *call, void *out, DType to, const Walk *walk) {
  DType from = call->in->dtype;
  Run run;
  load_reals(run.reals, call->in, walk->operands[0], walk->count);
  if (dtype_is_integer(to) && !fit_integer_type(run.reals, walk->count, to))
    return refuse(call, "a value is outside the range of %s", dtype_name(to));
  // Between float and bfloat16, only bits move.
  if (to == DT_BOOL || to == DT_DOUBLE) flush_denormals(run.reals, from, walk->count);
  if (from == DT_DOUBLE && to != DT_BOOL) flush_denormals(run.reals, to, walk->count);
  store_reals(out, to, walk->at, run.reals, walk->count);
  return true;
}

static bool cast_ints(Call *call, void *out, DType to, const Walk *walk) {
  Run run;
  load_ints(run.ints, call->in, walk->operands[0], walk->count);
  store_ints(out, to, walk->at, run.ints, walk->count);
  if (call->in->dtype != DT_UINT64 || dtype_class(to) != DTYPE_FLOATING) return true;
  for (int64_t i = 0; i < walk->count; i++) {
    uint64_t value = (uint64_t)run.ints[i];
    element_set_double(out, to, walk->at + i, to == DT_DOUBLE ? (double)value : (float)value);
  }
  return true;
}

static bool is_real_number(DType dtype) {
  return dtype == DT_BOOL || dtype_is_integer(dtype) || dtype_class(dtype) == DTYPE_FLOATING;
}

static bool run_cast(Call *call) {
  DType from = call->in->dtype, to = call_dtype(call, "DstT", DT_INVALID);
  if (from == to) return add_view(call, call->in, call->in->shape);
  if (!is_real_number(from) || !is_real_number(to))
    return refuse(call, "graft cannot cast %s to %s", dtype_name(from), dtype_name(to));
  bool is_floating = dtype_class(from) == DTYPE_FLOATING;
  if (is_floating && dtype_class(to) == DTYPE_FLOATING && call_flag(call, "Truncate"))
    return refuse(call, "graft cannot compute a cast that truncates");
  Walk walk;
  void *out = start_mapping(call, &walk, to);
  while (out && walk_next(call->context, &walk))
    if (!(is_floating ? cast_reals : cast_ints)(call, out, to, &walk)) return false;
  return out != NULL;
}

// clang-format off
#define UNARY(...) {1, run_unary, &(const Unary){__VA_ARGS__}}
// clang-format on

const Kernel kernel_cast = {1, run_cast, NULL};
const Kernel kernel_neg = UNARY(negate_real, negate_int, .keeps_denormals = true);
const Kernel kernel_abs = UNARY(fabs, abs_int, .keeps_denormals = true);
const Kernel kernel_sign = UNARY(sign_real, .ints = sign_int);
const Kernel kernel_square = UNARY(square_real, .ints = square_int);
const Kernel kernel_relu = UNARY(relu_real, .ints = relu_int);
const Kernel kernel_relu6 = UNARY(.reals = relu6_real);
const Kernel kernel_sqrt = UNARY(.reals = sqrt);
const Kernel kernel_rsqrt = UNARY(.reals = reciprocal_root);
const Kernel kernel_reciprocal = UNARY(.reals = reciprocal);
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
const Kernel kernel_sigmoid = UNARY(.reals = sigmoid);
const Kernel kernel_erf = UNARY(.reals = erf);
const Kernel kernel_erfc = UNARY(.reals = erfc);
const Kernel kernel_is_nan = UNARY(is_nan, .gives_booleans = true);
const Kernel kernel_is_inf = UNARY(is_infinite, .gives_booleans = true);
const Kernel kernel_is_finite = UNARY(is_finite, .gives_booleans = true);
const Kernel kernel_invert = UNARY(.ints = invert_int);
const Kernel kernel_logical_not = UNARY(.ints = logical_not, .is_logical = true);
