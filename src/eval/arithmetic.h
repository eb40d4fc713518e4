// Operations on two numbers, and how they apply to rows. Reductions, pooling, scans and scatters
// are built from the same ones as the elementwise ops.
#pragma once

#include "eval/temporary.h"
#include "ops/integers.h"

typedef struct {
  double (*reals)(double a, double b);
  IntegerFunction *ints;
  double (*then)(double rounded); // A second step for reals.
  bool is_logical;                // `ints` serves booleans, and only them.
  // The same as `reals`, on whole rows. `out` may be either operand.
  void (*float_rows)(float *out, const float *a, const float *b, int64_t count);
  void (*real_rows)(double *out, const double *a, const double *b, int64_t count);
  double identity; // The result for no operands.
} Arithmetic;

extern const Arithmetic arithmetic_add, arithmetic_subtract, arithmetic_multiply, arithmetic_divide,
    arithmetic_maximum, arithmetic_minimum, arithmetic_and, arithmetic_or;
// A maximum that passes over NaN.
extern const Arithmetic arithmetic_largest_number;

// Refuses a dtype that the operation does not have.
bool require_arithmetic(Call *call, const Arithmetic *arithmetic, DType dtype);

// Combines `count` elements of `values`, from `first`, into those of `totals` from `at`. Both are
// dense and of one working dtype, and the operation is one of those above that cannot fail.
void accumulate(const Arithmetic *arithmetic, const Tensor *totals, int64_t at,
                const Tensor *values, int64_t first, int64_t count);
// Divides `count` elements of such totals. Integers round towards zero, and stay for a zero
// divisor.
void divide_totals(const Tensor *totals, int64_t at, int64_t count, double divisor);
