#include "graph/minifloat.h"

#include <math.h>

typedef struct {
  uint16_t sign;    // The sign bit.
  uint16_t largest; // The bits of the largest finite number.
  uint16_t nan;     // Where this is the sign bit alone, the type has no negative zero.
  bool has_infinity;
  int mantissa_bits, bias;
} Layout;

static const Layout layouts[DT_COUNT] = {
    [DT_HALF] = {0x8000, 0x7BFF, 0x7E00, true, 10, 15},
    [DT_BFLOAT16] = {0x8000, 0x7F7F, 0x7FC0, true, 7, 127},
    [DT_FLOAT8_E5M2] = {0x80, 0x7B, 0x7E, true, 2, 15},
    [DT_FLOAT8_E4M3FN] = {0x80, 0x7E, 0x7F, false, 3, 7},
    [DT_FLOAT8_E4M3FNUZ] = {0x80, 0x7F, 0x80, false, 3, 8},
    [DT_FLOAT8_E4M3B11FNUZ] = {0x80, 0x7F, 0x80, false, 3, 11},
    [DT_FLOAT8_E5M2FNUZ] = {0x80, 0x7F, 0x80, false, 2, 16},
};

static double power_of_two(int exponent) {
  uint64_t bits = (uint64_t)(exponent + 1023) << 52;
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

double minifloat_to_double(DType dtype, uint16_t bits) {
  const Layout *layout = &layouts[dtype];
  if (bits == layout->nan) return NAN;
  int magnitude = bits & (layout->sign - 1), one = 1 << layout->mantissa_bits;
  int exponent = magnitude >> layout->mantissa_bits, mantissa = magnitude & (one - 1);
  double value;
  if (magnitude > layout->largest)
    value = layout->has_infinity && mantissa == 0 ? INFINITY : NAN;
  else if (exponent == 0)
    value = mantissa * power_of_two(1 - layout->bias - layout->mantissa_bits);
  else
    value = (one + mantissa) * power_of_two(exponent - layout->bias - layout->mantissa_bits);
  return bits & layout->sign ? -value : value;
}

uint16_t minifloat_from_double(DType dtype, double value) {
  const Layout *layout = &layouts[dtype];
  uint16_t sign = signbit(value) ? layout->sign : 0;
  if (isnan(value)) return sign | layout->nan;

  int exponent, lowest = 1 - layout->bias;
  double size = fmin(fabs(value), 0x1p200);
  frexp(size, &exponent);
  exponent = size == 0 || exponent - 1 < lowest ? lowest : exponent - 1;
  // The leading one, and a carry out of the mantissa, both add to the exponent field.
  int steps = (int)rint(size * power_of_two(layout->mantissa_bits - exponent));
  int magnitude = ((exponent - lowest) << layout->mantissa_bits) + steps;

  if (magnitude > layout->largest)
    return sign | (layout->has_infinity ? layout->largest + 1 : layout->nan);
  if (magnitude == 0 && layout->nan == layout->sign) return 0;
  return (uint16_t)(sign | magnitude);
}
