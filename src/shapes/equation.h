// Einsum's equations, such as "...ij,jk->...ik". Kernels and shape inference share this.
#pragma once

#include "base/str.h"

// The labels of one tensor's axes. Without an ellipsis, all are in `before`.
typedef struct {
  Str before, after;
  bool has_ellipsis;
} AxisLabels;

typedef struct {
  AxisLabels inputs[2], output;
} Equation;

// False unless it is an equation with this many inputs, one or two, and of a sensible length.
bool equation_parse(Equation *equation, Str text, size_t input_count);
