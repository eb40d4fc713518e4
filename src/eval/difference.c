#include "eval/difference.h"

#include <float.h>
#include <math.h>

double dtype_tolerance(DType dtype) {
  if (dtype == DT_DOUBLE || dtype == DT_COMPLEX128) return 1e-12;
  if (dtype == DT_FLOAT || dtype == DT_COMPLEX64) return 1e-5;
  if (dtype == DT_HALF) return 4e-3;
  if (dtype == DT_BFLOAT16) return 3e-2;
  return dtype_has_fractions(dtype) ? 0.25 : 0;
}

// The elements from this one on are all alike.
static int64_t distinct_count(const Tensor *tensor) {
  return tensor->stored || !tensor->count ? tensor->stored : 1;
}

// A complex number counts as two real ones.
static int part_count(const Tensor *tensor) {
  return dtype_class(tensor->dtype) == DTYPE_COMPLEX ? 2 : 1;
}

static double part_at(const Tensor *tensor, int64_t index, int part) {
  if (part == 0) return tensor_double(tensor, index);
  DType dtype = tensor->dtype == DT_COMPLEX64 ? DT_FLOAT : DT_DOUBLE;
  return tensor_double(&(Tensor){dtype, .stored = 2, .data = tensor_element(tensor, index)}, part);
}

double tensor_scale(const Tensor *tensor) {
  // Magnitudes are counted by their binary exponent, from that of 1 up.
  enum { EXPONENT_COUNT = 128, HEADROOM = 5 };
  int64_t counts[EXPONENT_COUNT] = {0}, total = 0;
  double largest = 0;
  for (int64_t i = 0; i < tensor->stored; i++)
    for (int part = 0; part < part_count(tensor); part++) {
      double magnitude = fabs(part_at(tensor, i, part));
      if (!isfinite(magnitude) || magnitude == 0) continue;
      int exponent = magnitude < 1 ? 0 : ilogb(magnitude);
      counts[exponent < EXPONENT_COUNT ? exponent : EXPONENT_COUNT - 1]++;
      total++;
      largest = fmax(largest, magnitude);
    }
  int exponent = 0;
  for (int64_t below = counts[0]; below * 8 < total; below += counts[exponent]) exponent++;
  return fmin(largest, ldexp(1, exponent + HEADROOM));
}

static void blame(Difference *difference, DifferenceKind kind, int64_t index) {
  if (kind <= difference->kind) return;
  difference->kind = kind;
  difference->index = index;
}

typedef struct {
  double tolerance, scale;
  double
      negligible; // TensorFlow takes denormal numbers for zero in some kernels and not in others.
} Allowance;

static void compare_reals(Difference *difference, const Allowance *allowance, int64_t index,
                          double a, double b) {
  if (!isfinite(a) || !isfinite(b)) {
    difference->has_second_special |= isfinite(a);
    if (a != b && !(isnan(a) && isnan(b)))
      blame(difference, isfinite(a) ? DIFFERENCE_SECOND_SPECIAL : DIFFERENCE_FIRST_SPECIAL, index);
    return;
  }
  if (a == b && signbit(a) != signbit(b)) blame(difference, DIFFERENCE_ZERO_SIGN, index);
  double error = fabs(a - b), size = fabs(a) + allowance->scale;
  if (error <= allowance->negligible) return;
  double relative = size > 0 ? error / size : 1;
  if (relative > allowance->tolerance && relative > difference->relative) {
    difference->kind = DIFFERENCE_VALUES;
    difference->index = index;
  }
  difference->absolute = fmax(difference->absolute, error);
  difference->relative = fmax(difference->relative, relative);
}

static bool are_equal(const Tensor *a, const Tensor *b, int64_t index) {
  return a->dtype == DT_STRING ? str_equal(tensor_string(a, index), tensor_string(b, index))
                               : tensor_int(a, index) == tensor_int(b, index);
}

Difference tensors_difference(const Tensor *a, const Tensor *b, double tolerance) {
  if (a->dtype != b->dtype) return (Difference){.kind = DIFFERENCE_DTYPE};
  if (!shape_equal(a->shape, b->shape)) return (Difference){.kind = DIFFERENCE_SHAPE};
  bool is_real = dtype_has_fractions(a->dtype), is_text = a->dtype == DT_STRING;
  Allowance allowance = {.scale = is_text ? 0 : tensor_scale(a)};
  if (is_real) {
    allowance.tolerance = tolerance < 0 ? dtype_tolerance(a->dtype) : tolerance;
    allowance.negligible = dtype_size(a->dtype) / (size_t)part_count(a) == 8 ? DBL_MIN : FLT_MIN;
  }
  Difference difference = {0};
  int64_t count = distinct_count(a) > distinct_count(b) ? distinct_count(a) : distinct_count(b);
  for (int64_t i = 0; i < count; i++) {
    difference.finite_count += !is_real || isfinite(tensor_double(a, i));
    if (!is_real && !are_equal(a, b, i)) blame(&difference, DIFFERENCE_VALUES, i);
    for (int part = 0; !is_text && part < part_count(a); part++)
      compare_reals(&difference, &allowance, i, part_at(a, i, part), part_at(b, i, part));
  }
  return difference;
}
