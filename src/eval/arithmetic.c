#include "eval/arithmetic.h"

#include <math.h>

// Defines an expression of `a` and `b` for one pair and for rows. A double has over twice a float's
// digits, so the pair's result rounds to the same float as the row's.
#define REAL_FUNCTIONS(name, expression)                                                           \
  static double name(double a, double b) {                                                         \
    return expression;                                                                             \
  }                                                                                                \
  static void name##_floats(float *out, const float *left, const float *right, int64_t count) {    \
    VECTORIZED                                                                                     \
    for (int64_t i = 0; i < count; i++) {                                                          \
      float a = flush_float(left[i]), b = flush_float(right[i]);                                   \
      out[i] = flush_float(expression);                                                            \
    }                                                                                              \
  }                                                                                                \
  static void name##_reals(double *out, const double *left, const double *right, int64_t count) {  \
    VECTORIZED                                                                                     \
    for (int64_t i = 0; i < count; i++) out[i] = name(left[i], right[i]);                          \
  }
#define REALS(name) .reals = name, .float_rows = name##_floats, .real_rows = name##_reals

REAL_FUNCTIONS(sum, a + b)
REAL_FUNCTIONS(difference, a - b)
REAL_FUNCTIONS(product, (a * b))
REAL_FUNCTIONS(quotient, a / b)
REAL_FUNCTIONS(maximum, isnan(b) || a < b ? b : a)
REAL_FUNCTIONS(minimum, isnan(b) || b < a ? b : a)
REAL_FUNCTIONS(larger, a < b ? b : a)

const Arithmetic arithmetic_add = {REALS(sum), .ints = integer_add};
const Arithmetic arithmetic_subtract = {REALS(difference), .ints = integer_subtract};
const Arithmetic arithmetic_multiply = {REALS(product), .ints = integer_multiply, .identity = 1};
const Arithmetic arithmetic_divide = {REALS(quotient), .ints = integer_divide};
const Arithmetic arithmetic_maximum = {REALS(maximum), .ints = integer_maximum,
                                       .identity = -INFINITY};
const Arithmetic arithmetic_minimum = {REALS(minimum), .ints = integer_minimum,
                                       .identity = INFINITY};
const Arithmetic arithmetic_largest_number = {REALS(larger), .ints = integer_maximum};
const Arithmetic arithmetic_and = {.ints = integer_and, .is_logical = true, .identity = 1};
const Arithmetic arithmetic_or = {.ints = integer_or, .is_logical = true};

bool require_arithmetic(Call *call, const Arithmetic *arithmetic, DType dtype) {
  bool has_dtype = arithmetic->is_logical ? dtype == DT_BOOL
                   : dtype_class(dtype) == DTYPE_FLOATING
                       ? arithmetic->reals != NULL
                       : dtype_is_integer(dtype) && arithmetic->ints;
  return has_dtype || refuse_dtype(call, dtype);
}

void accumulate(const Arithmetic *arithmetic, const Tensor *totals, int64_t at,
                const Tensor *values, int64_t first, int64_t count) {
  if (totals->dtype == DT_FLOAT) {
    float *row = (float *)totals->data + at;
    arithmetic->float_rows(row, row, (const float *)values->data + first, count);
  } else if (totals->dtype == DT_DOUBLE) {
    double *row = (double *)totals->data + at;
    arithmetic->real_rows(row, row, (const double *)values->data + first, count);
  } else {
    int64_t *row = (int64_t *)totals->data + at;
    for (int64_t i = 0; i < count; i++)
      arithmetic->ints(&row[i], row[i], ((const int64_t *)values->data)[first + i], totals->dtype);
  }
}

void divide_totals(const Tensor *totals, int64_t at, int64_t count, double divisor) {
  void *row = element_at(totals->data, totals->dtype, at);
  if (totals->dtype == DT_FLOAT) {
    VECTORIZED
    for (int64_t i = 0; i < count; i++) ((float *)row)[i] /= (float)divisor;
  } else if (totals->dtype == DT_DOUBLE) {
    for (int64_t i = 0; i < count; i++) ((double *)row)[i] /= divisor;
  } else {
    for (int64_t *total = row; count--; total++)
      integer_divide(total, *total, (int64_t)divisor, totals->dtype);
  }
}
