// StridedSlice's subscripts, as in Python's x[1:, ..., None, 0]. Kernels and shape inference share
// this, so any size or bound may be unknown.
#pragma once

#include "shapes/axis_range.h"
#include "shapes/dims.h"

// Bit i of a mask belongs to subscript i. Of the last three masks, the first that has it counts.
typedef struct {
  Ints begins, ends, steps;
  int count;
  uint64_t open_begins, open_ends, ellipses, new_axes, indices;
} Subscripts;

typedef struct {
  AxisRange ranges[MOST_DIMS]; // For each axis of the input. An unknown start is -1.
  Dims dims;
  char fault[96];
} Selection;

// `from` has a rank. False, with the fault, where TensorFlow raises an error.
bool subscripts_select(Selection *selection, const Subscripts *subscripts, Dims from);
