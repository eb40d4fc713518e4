#include "ops/integers.h"

int integer_bits(DType dtype) {
  return dtype == DT_INT4 || dtype == DT_UINT4 ? 4 : 8 * (int)dtype_size(dtype);
}

int64_t integer_lowest(DType dtype) {
  return dtype_class(dtype) == DTYPE_SIGNED ? -integer_highest(dtype) - 1 : 0;
}

int64_t integer_highest(DType dtype) {
  int value_bits = integer_bits(dtype) - (dtype_class(dtype) == DTYPE_SIGNED);
  return (int64_t)(UINT64_MAX >> (64 - value_bits));
}

#define WRAPPING(name, expression)                                                                 \
  bool name(int64_t *result, int64_t a, int64_t b, DType dtype) {                                  \
    uint64_t x = (uint64_t)a, y = (uint64_t)b;                                                     \
    (void)dtype;                                                                                   \
    *result = (int64_t)(expression);                                                               \
    return true;                                                                                   \
  }

WRAPPING(integer_add, x + y)
WRAPPING(integer_subtract, x - y)
WRAPPING(integer_multiply, (x * y))
WRAPPING(integer_squared_difference, (x - y) * (x - y))
WRAPPING(integer_and, (x & y))
WRAPPING(integer_or, x | y)
WRAPPING(integer_xor, x ^ y)

bool integer_maximum(int64_t *result, int64_t a, int64_t b, DType dtype) {
  *result = integer_is_less(a, b, dtype) ? b : a;
  return true;
}

bool integer_minimum(int64_t *result, int64_t a, int64_t b, DType dtype) {
  *result = integer_is_less(b, a, dtype) ? b : a;
  return true;
}

bool integer_divide(int64_t *result, int64_t a, int64_t b, DType dtype) {
  bool overflows =
      b == -1 && dtype != DT_UINT64 && (a == INT64_MIN || (dtype == DT_INT32 && a == INT32_MIN));
  if (b == 0 || overflows) return false;
  *result = dtype == DT_UINT64 ? (int64_t)((uint64_t)a / (uint64_t)b) : a / b;
  return true;
}

bool integer_mod(int64_t *result, int64_t a, int64_t b, DType dtype) {
  return integer_divide(result, a, b, dtype) && integer_multiply(result, *result, b, dtype) &&
         integer_subtract(result, a, *result, dtype);
}

static bool signs_differ(int64_t a, int64_t b, DType dtype) {
  return integer_is_less(a, 0, dtype) != integer_is_less(b, 0, dtype);
}

bool integer_floor_mod(int64_t *result, int64_t a, int64_t b, DType dtype) {
  if (!integer_mod(result, a, b, dtype)) return false;
  if (*result != 0 && signs_differ(*result, b, dtype)) *result += b;
  return true;
}

bool integer_floor_divide(int64_t *result, int64_t a, int64_t b, DType dtype) {
  if (!integer_divide(result, a, b, dtype)) return false;
  if (signs_differ(a, b, dtype) && a % b != 0) *result -= 1;
  return true;
}

bool integer_power(int64_t *result, int64_t a, int64_t b, DType dtype) {
  if (integer_is_less(b, 0, dtype)) return false;
  uint64_t product = 1, factor = (uint64_t)a;
  for (uint64_t bits = (uint64_t)b; bits; bits >>= 1, factor *= factor)
    if (bits & 1) product *= factor;
  *result = (int64_t)product;
  return true;
}

static int64_t shift_distance(int64_t wanted, DType dtype) {
  int64_t most = integer_bits(dtype) - 1;
  if (integer_is_less(wanted, 0, dtype)) return 0;
  return integer_is_less(most, wanted, dtype) ? most : wanted;
}

bool integer_shift_left(int64_t *result, int64_t a, int64_t b, DType dtype) {
  *result = (int64_t)((uint64_t)a << shift_distance(b, dtype));
  return true;
}

bool integer_shift_right(int64_t *result, int64_t a, int64_t b, DType dtype) {
  int64_t distance = shift_distance(b, dtype);
  *result = integer_is_less(a, 0, dtype) ? ~(~a >> distance) : (int64_t)((uint64_t)a >> distance);
  return true;
}
