// The floating types that are narrower than float: half, bfloat16 and the float8 kinds.
#pragma once

#include "ops/dtype.h"

double minifloat_to_double(DType dtype, uint16_t bits);
// Rounds to nearest, ties to even. What is too large becomes infinity, or NaN in a type without
// one.
uint16_t minifloat_from_double(DType dtype, double value);
