// TensorFlow's arithmetic on two integers, for kernels and for shape inference alike. Results wrap
// at 64 bits, and storing one cuts it to its dtype.
#pragma once

#include "ops/dtype.h"

// False where TensorFlow has no result.
typedef bool IntegerFunction(int64_t *result, int64_t a, int64_t b, DType dtype);

IntegerFunction integer_add, integer_subtract, integer_multiply, integer_squared_difference,
    integer_maximum, integer_minimum, integer_divide, integer_mod, integer_floor_divide,
    integer_floor_mod, integer_power, integer_and, integer_or, integer_xor, integer_shift_left,
    integer_shift_right;

static inline bool integer_is_less(int64_t a, int64_t b, DType dtype) {
  return dtype == DT_UINT64 ? (uint64_t)a < (uint64_t)b : a < b;
}

int integer_bits(DType dtype);
int64_t integer_lowest(DType dtype);
int64_t integer_highest(DType dtype);
