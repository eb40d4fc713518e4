// The operations on two numbers that reductions use too.
#pragma once

#include "eval/walk.h"

typedef struct {
  double (*reals)(double a, double b);
  bool (*ints)(int64_t *result, int64_t a, int64_t b, DType dtype);
  double (*then)(double rounded); // A second step for reals.
  char symbol;                    // Set when `reals` is one of C's four operators.
  bool is_logical;                // `ints` serves booleans, and only them.
} Arithmetic;

extern const Arithmetic arithmetic_add, arithmetic_multiply, arithmetic_maximum, arithmetic_minimum,
    arithmetic_and, arithmetic_or;

bool arithmetic_accepts(const Arithmetic *arithmetic, DType dtype);

typedef float Floats __attribute__((vector_size(16)));
typedef int32_t FloatBits __attribute__((vector_size(16)));
