// Numbers to decimal text and back, whatever the locale.
#pragma once

#include "base/str.h"

enum { DECIMAL_CAPACITY = 32 };

// Each needs room for DECIMAL_CAPACITY bytes, and returns the size of its text.
size_t decimal_print_unsigned(char *out, uint64_t value);
size_t decimal_print_signed(char *out, int64_t value);
// The fewest digits that read back as the same value; also "-0", "inf" and "nan".
size_t decimal_print_float(char *out, float value);
size_t decimal_print_double(char *out, double value);

// Reads the unsigned number that starts `text`, such as "12", "1.", ".5" or "1e-3", rounded to
// nearest. Returns its size, or 0 when there is none.
size_t decimal_parse(Str text, double *value);
