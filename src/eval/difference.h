// How far two results are apart.
//
// Real elements agree when |a - b| <= tolerance * (|a| + scale). The scale is that of the whole of
// `a`, as a sum that cancels keeps the rounding errors of its terms. Other types must be equal.
#pragma once

#include "graph/tensor.h"

// From the mildest to the gravest.
typedef enum {
  DIFFERENCE_NONE,           // Up to the tolerance.
  DIFFERENCE_ZERO_SIGN,      // Only in the sign of a zero.
  DIFFERENCE_FIRST_SPECIAL,  // Also where the first has NaN or an infinity.
  DIFFERENCE_SECOND_SPECIAL, // Also where the second has one, and the first has a number.
  DIFFERENCE_VALUES,
  DIFFERENCE_SHAPE,
  DIFFERENCE_DTYPE,
} DifferenceKind;

typedef struct {
  DifferenceKind kind;
  int64_t index; // Of the element that is most to blame for `kind`.
  // The largest errors where both are finite: |a - b|, and |a - b| / (|a| + scale).
  double absolute, relative;
  bool has_second_special; // Whatever graver kind hides it.
  int64_t finite_count;    // Of the elements at which the first is finite.
} Difference;

// What rounding explains in a result of this type. 0 for a type that is exact.
double dtype_tolerance(DType dtype);
// The largest magnitude, unless that dwarfs the rest, as the -1e9 of a mask does.
double tensor_scale(const Tensor *tensor);
// A negative tolerance stands for that of the type.
Difference tensors_difference(const Tensor *a, const Tensor *b, double tolerance);
