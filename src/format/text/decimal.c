#include "format/text/decimal.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_NUMBER = 2047 }; // Any double can be written out exactly in 1,100 characters.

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

// The host's locale may have a decimal comma. The C locale is built in, so it takes no memory.
static locale_t enter_c_locale(void) {
  return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_c_locale(locale_t before) {
  freelocale(uselocale(before));
}

// Some readers take anything above the largest float for infinity.
static bool reads_back(const char *text, double value, bool is_float) {
  double read = strtod(text, NULL);
  return is_float ? fabs(read) <= FLT_MAX && (float)read == value : read == value;
}

static size_t print_real(char *out, double value, int digits, bool is_float) {
  locale_t before = enter_c_locale();
  int size;
  do size = snprintf(out, DECIMAL_CAPACITY, "%.*g", digits++, value);
  while (isfinite(value) && !reads_back(out, value, is_float));
  leave_c_locale(before);
  return (size_t)size;
}

size_t decimal_print_float(char *out, float value) {
  return print_real(out, value, isnormal(value) ? FLT_DIG : 1, true);
}

size_t decimal_print_double(char *out, double value) {
  return print_real(out, value, isnormal(value) ? DBL_DIG : 1, false);
}

size_t decimal_parse(Str text, double *value) {
  // strtod needs a NUL, and would also take a sign, hexadecimal digits and words.
  char copy[LONGEST_NUMBER + 1], *end;
  size_t size = 0;
  for (; size < text.size && size < LONGEST_NUMBER; size++) {
    copy[size] = text.data[size];
    if (!copy[size] || !strchr(size ? "0123456789.eE+-" : "0123456789.", copy[size])) break;
  }
  copy[size] = '\0';
  locale_t before = enter_c_locale();
  *value = strtod(copy, &end);
  leave_c_locale(before);
  return size < LONGEST_NUMBER ? (size_t)(end - copy) : 0;
}
