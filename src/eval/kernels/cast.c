// Ops that give elements another dtype.
#include "eval/elementwise.h"
#include "ops/integers.h"

#include <math.h>

static bool fits(double value, DType dtype) {
  bool is_signed = dtype_class(dtype) == DTYPE_SIGNED;
  double half = (double)((uint64_t)1 << (integer_bits(dtype) - 1));
  double end = is_signed ? half : 2 * half, lowest = is_signed ? -half : 0;
  return value < end && (value >= lowest || value > lowest - 1);
}

// x86-64 converts to 32 or 64 signed bits, of which the lowest number stands for all that is out of
// range, and then drops the bits that the dtype lacks.
static int64_t overflowed(double value, DType dtype) {
  if (dtype_size(dtype) < 8 && dtype != DT_UINT32)
    return fits(value, DT_INT32) ? (int64_t)value : INT32_MIN;
  if (dtype == DT_UINT64 && value > 0) return 0;
  return fits(value, DT_INT64) ? (int64_t)value : INT64_MIN;
}

static bool store_whole(Call *call, void *out, DType to, const double *values, const Walk *walk) {
  for (int64_t i = 0; i < walk->count; i++) {
    if (fits(values[i], to))
      element_set_double(out, to, walk->at + i, values[i]);
    else if (call->computation->is_portable)
      return refuse_as(call, REFUSAL_NOT_PORTABLE, "a value is outside the range of %s",
                       dtype_name(to));
    else
      element_set_int(out, to, walk->at + i, overflowed(values[i], to));
  }
  return true;
}

// The bits of the mantissa, with the leading one. 0 for a dtype that graft cannot truncate to.
static int precision(DType dtype) {
  return dtype == DT_FLOAT ? 24 : dtype == DT_HALF ? 11 : dtype == DT_BFLOAT16 ? 8 : 0;
}

static bool truncate_mantissas(Call *call, double *values, DType to, int64_t count) {
  if (!precision(to)) return refuse_dtype(call, to);
  for (int64_t i = 0; i < count; i++) {
    int exponent;
    double mantissa = trunc(ldexp(frexp(values[i], &exponent), precision(to)));
    if (isfinite(values[i])) values[i] = ldexp(mantissa, exponent - precision(to));
  }
  return true;
}

static bool cast_reals(Call *call, void *out, DType to, bool truncates, const Walk *walk) {
  DType from = call->in->dtype;
  Run run;
  load_reals(run.reals, call->in, walk->operands[0], walk->count);
  if (dtype_is_integer(to)) return store_whole(call, out, to, run.reals, walk);
  if (truncates && !truncate_mantissas(call, run.reals, to, walk->count)) return false;
  // Between float and bfloat16, only bits move.
  if (to == DT_BOOL || to == DT_DOUBLE) flush_denormals(run.reals, from, walk->count);
  if (from == DT_DOUBLE && to != DT_BOOL) flush_denormals(run.reals, to, walk->count);
  store_reals(out, to, walk->at, run.reals, walk->count);
  return true;
}

static void cast_ints(void *out, DType to, const Tensor *in, const Walk *walk) {
  Run run;
  load_ints(run.ints, in, walk->operands[0], walk->count);
  store_ints(out, to, walk->at, run.ints, walk->count);
  if (in->dtype != DT_UINT64 || dtype_class(to) != DTYPE_FLOATING) return;
  for (int64_t i = 0; i < walk->count; i++) {
    uint64_t value = (uint64_t)run.ints[i];
    element_set_double(out, to, walk->at + i, to == DT_DOUBLE ? (double)value : (float)value);
  }
}

static bool is_real_number(DType dtype) {
  return dtype == DT_BOOL || dtype_is_integer(dtype) || dtype_class(dtype) == DTYPE_FLOATING;
}

static bool run_cast(Call *call) {
  const Tensor *in = call->in;
  DType from = in->dtype, to = attr_dtype(call_attr(call, "DstT"));
  if (from == to) return add_view(call, in, dims_of(in));
  if (!is_real_number(from) || !is_real_number(to))
    return refuse_as(call, REFUSAL_NO_KERNEL, "graft cannot cast %s to %s", dtype_name(from),
                     dtype_name(to));
  bool truncates = dtype_class(to) == DTYPE_FLOATING && dtype_size(to) < dtype_size(from) &&
                   call_flag(call, "Truncate");
  Walk walk;
  void *out = add_elementwise_output(call, &walk, to, in, 1);
  while (out && walk_next(call->context, &walk)) {
    if (dtype_class(from) == DTYPE_FLOATING)
      cast_reals(call, out, to, truncates, &walk);
    else
      cast_ints(out, to, in, &walk);
  }
  return out != NULL;
}

// A wider dtype takes the last axis into one element, and a narrower one adds such an axis.
static bool run_bitcast(Call *call) {
  Tensor x = call->in[0];
  DType dtype = attr_dtype(call_attr(call, "type"));
  int64_t from = (int64_t)dtype_size(x.dtype), to = (int64_t)dtype_size(dtype);
  if (!from || !to) return refuse_dtype(call, from ? dtype : x.dtype);
  Dims dims = dims_of(&x);
  if (from < to && dim_at(dims, -1) != to / from)
    return refuse(call, "the last size must be %d", (int)(to / from));
  if (from < to) dims.rank--;
  if (from > to) dims = dims_append(dims, from / to);
  if (!convert(call, &x, x.dtype)) return false;
  x.dtype = dtype;
  x.stored = dims_product(dims);
  return reshape(call, &x, dims) && add_result(call, x, dtype);
}

const Kernel kernel_cast = {1, run_cast, NULL};
const Kernel kernel_bitcast = {1, run_bitcast, NULL};
