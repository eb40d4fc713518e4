// Where the windows of a convolution or a pooling lie. Kernels and shape inference share this, so
// any size may be unknown.
#pragma once

#include "shapes/dims.h"

// Where the axes of a batch of images lie. The batch is always first.
typedef struct {
  int rank, first_spatial, channels;
} Layout;

// False for a `data_format` with packed channels, and for one that TensorFlow does not have.
bool layout_from_format(Layout *layout, Str format, int rank);

// The attributes that move a window. The lists have an entry, or a pair, for each axis.
typedef struct {
  Str padding;
  Ints strides, dilations, explicit_paddings;
} Sliding;

typedef struct {
  int64_t size, window, stride, dilation;
  int64_t reach;         // From the window's first element to its last.
  int64_t before, after; // The padding.
  int64_t places;        // The output's size.
} WindowAxis;

// Without dilations, they are 1.
WindowAxis window_along(const Sliding *sliding, int axis, int64_t size, int64_t window);

static inline int64_t window_padded_size(WindowAxis axis) {
  return dim_add(axis.size, dim_add(axis.before, axis.after));
}
