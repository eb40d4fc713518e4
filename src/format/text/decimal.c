#include "format/text/decimal.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
  LARGEST_EXACT_POWER = 22,
  // No later digit can change a double, except by not being zero.
  DECISIVE_DIGITS = 770,
  // Far past any double, even after the digits of a 2 GiB number have shifted it.
  LARGEST_EXPONENT_BITS = 40,
};

static const double powers_of_ten[LARGEST_EXACT_POWER + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
};

// digits * 10^exponent
typedef struct {
  uint64_t digits;
  int exponent;
} Decimal;

static bool is_digit(char character) {
  return character >= '0' && character <= '9';
}

size_t decimal_print_unsigned(char *out, uint64_t value) {
  size_t size = 1;
  for (uint64_t bound = 10; size < 20 && value >= bound; bound *= 10) size++;
  for (size_t i = size; i-- > 0; value /= 10) out[i] = (char)('0' + value % 10);
  return size;
}

size_t decimal_print_signed(char *out, int64_t value) {
  if (value >= 0) return decimal_print_unsigned(out, (uint64_t)value);
  *out = '-';
  return 1 + decimal_print_unsigned(out + 1, 0 - (uint64_t)value);
}

// Correctly rounded when `value` is exact and the exponent is within LARGEST_EXACT_POWER of 0.
static double times_power_of_ten(double value, int exponent) {
  for (; exponent > LARGEST_EXACT_POWER; exponent -= LARGEST_EXACT_POWER) value *= 1e22;
  for (; exponent < -LARGEST_EXACT_POWER; exponent += LARGEST_EXACT_POWER) value /= 1e22;
  return exponent < 0 ? value / powers_of_ten[-exponent] : value * powers_of_ten[exponent];
}

// Scales the range of numbers that round to `value` up to about ten digits, then drops digits while
// a whole number remains in it. Doubles do this with bits to spare. The margin covers their error,
// and keeps the result right for protobuf, which rounds to a double first.
static Decimal shortest_float(float value) {
  const double margin = 1e-4;
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  float neighbours[2];
  memcpy(neighbours, (uint32_t[]){bits - 1, bits + 1}, sizeof neighbours);
  // Some readers take anything above the largest float for infinity.
  if (value == FLT_MAX) neighbours[1] = value;

  int exponent = ilogbf(value) * 30103 / 100000 - 10;
  double scale = times_power_of_ten(1, -exponent), unit = 1;
  uint64_t below = (uint64_t)(((double)value + neighbours[0]) / 2 * scale + margin);
  uint64_t highest = (uint64_t)(((double)value + neighbours[1]) / 2 * scale - margin);
  for (; below / 10 < highest / 10; exponent++) {
    below /= 10;
    highest /= 10;
    unit *= 10;
  }
  uint64_t nearest = (uint64_t)llrint(value * scale / unit);
  return (Decimal){nearest <= below ? below + 1 : nearest > highest ? highest : nearest, exponent};
}

static Decimal shortest_double(double value) {
  char text[2 * DECIMAL_CAPACITY];
  for (int precision = value < DBL_MIN ? 1 : DBL_DIG;; precision++) {
    snprintf(text, sizeof text, "%.*e", precision - 1, value);
    Decimal decimal = {0};
    const char *at = text;
    for (; *at != 'e'; at++) // The locale chooses the decimal point, so skip whatever it is.
      if (is_digit(*at)) decimal.digits = decimal.digits * 10 + (uint64_t)(*at - '0');
    decimal.exponent = (int)strtol(at + 1, NULL, 10) - (precision - 1);
    for (; decimal.digits % 10 == 0; decimal.digits /= 10) decimal.exponent++;
    if (precision == DBL_DECIMAL_DIG) return decimal;

    size_t size = decimal_print_unsigned(text, decimal.digits);
    text[size++] = 'e';
    size += decimal_print_signed(text + size, decimal.exponent);
    double read_back;
    if (decimal_parse((Str){text, size}, &read_back) && read_back == value) return decimal;
  }
}

// Writes the digits with a point after the first `whole` of them, unless that is all of them.
static size_t print_with_point(char *out, Str digits, size_t whole) {
  size_t size = 0;
  for (size_t i = 0; i < digits.size || i < whole; i++) {
    if (i == whole) out[size++] = '.';
    out[size++] = (char)(i < digits.size ? digits.data[i] : '0');
  }
  return size;
}

static size_t print_decimal(char *out, Decimal decimal) {
  char text[DECIMAL_CAPACITY] = "0000";
  Str digits = {text + 4, decimal_print_unsigned(text + 4, decimal.digits)};
  int leading = decimal.exponent + (int)digits.size - 1; // The first digit's power of ten.
  if (leading >= 0 && leading < 16) return print_with_point(out, digits, (size_t)leading + 1);
  if (leading >= -4 && leading < 0)
    return print_with_point(out, (Str){digits.data + leading, digits.size + (size_t)-leading}, 1);

  size_t size = print_with_point(out, digits, 1);
  out[size++] = 'e';
  out[size++] = leading < 0 ? '-' : '+';
  if (abs(leading) < 10) out[size++] = '0';
  return size + decimal_print_unsigned(out + size, (uint64_t)abs(leading));
}

static size_t print_real(char *out, double value, bool is_float) {
  size_t size = 0;
  if (signbit(value)) out[size++] = '-';
  value = fabs(value);
  if (value != 0 && isfinite(value))
    return size + print_decimal(out + size,
                                is_float ? shortest_float((float)value) : shortest_double(value));
  Str word = value == 0 ? STR("0") : isinf(value) ? STR("inf") : STR("nan");
  memcpy(out + size, word.data, word.size);
  return size + word.size;
}

size_t decimal_print_float(char *out, float value) {
  return print_real(out, value, true);
}

size_t decimal_print_double(char *out, double value) {
  return print_real(out, value, false);
}

// Reads an "e-12" that starts `text`. Returns its size, or 0.
static size_t parse_exponent(Str text, int64_t *exponent) {
  if (text.size < 2 || (text.data[0] != 'e' && text.data[0] != 'E')) return 0;
  size_t first = text.data[1] == '-' || text.data[1] == '+' ? 2 : 1, at = first;
  int64_t size = 0;
  for (; at < text.size && is_digit(text.data[at]); at++)
    if (!(size >> LARGEST_EXPONENT_BITS)) size = size * 10 + (text.data[at] - '0');
  *exponent += text.data[1] == '-' ? -size : size;
  return at > first ? at : 0;
}

// The C library rounds hard cases. It is given no decimal point, so the locale does not matter.
static double parse_slowly(Str mantissa, int64_t exponent) {
  char text[DECISIVE_DIGITS + 2 * DECIMAL_CAPACITY];
  size_t size = 0;
  for (size_t i = 0; i < mantissa.size; i++) {
    char digit = mantissa.data[i];
    if (digit == '.' || (digit == '0' && size == 0)) continue;
    if (size < DECISIVE_DIGITS) {
      text[size++] = digit;
    } else {
      exponent++;
      if (digit != '0') text[size - 1] = '1';
    }
  }
  text[size++] = 'e';
  text[size + decimal_print_signed(text + size, exponent)] = '\0';
  return strtod(text, NULL);
}

size_t decimal_parse(Str text, double *value) {
  const uint64_t largest_exact = UINT64_C(1) << DBL_MANT_DIG;
  uint64_t digits = 0;
  size_t size = 0, point = SIZE_MAX;
  for (; size < text.size; size++) {
    char character = text.data[size];
    if (character == '.' && point == SIZE_MAX)
      point = size;
    else if (!is_digit(character))
      break;
    else if (digits <= largest_exact)
      digits = digits * 10 + (uint64_t)(character - '0');
  }
  if (size == (point != SIZE_MAX)) return 0;

  int64_t exponent = point == SIZE_MAX ? 0 : -(int64_t)(size - point - 1);
  size_t exponent_size = parse_exponent(str_drop(text, size), &exponent);
  *value = digits <= largest_exact && llabs(exponent) <= LARGEST_EXACT_POWER
               ? times_power_of_ten((double)digits, (int)exponent)
               : parse_slowly(str_take(text, size), exponent);
  return size + exponent_size;
}
