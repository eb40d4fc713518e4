// Moves runs of elements between tensors and the few types that arithmetic works in.
#pragma once

#include "eval/walk.h"

// Before a loop whose rounds do not depend on each other.
#define VECTORIZED _Pragma("omp simd")

typedef union {
  float floats[RUN_LENGTH];
  double reals[RUN_LENGTH];
  int64_t ints[RUN_LENGTH];
} Run;

// Whether it stores every element, where C may read them.
static inline bool is_dense(const Tensor *tensor) {
  size_t size = element_size(tensor->dtype), alignment = size < 8 ? size : 8;
  return tensor->stored == tensor->count && ((uintptr_t)tensor->data & (alignment - 1)) == 0;
}

// The address of an element, in memory that the kernel fills.
static inline void *element_at(const void *data, DType dtype, int64_t index) {
  return (char *)data + (size_t)index * element_size(dtype);
}

// These two take any number of elements.
void copy_elements(void *out, const Tensor *source, Stride from, int64_t count);
void scatter_elements(void *data, Stride to, const Tensor *source, int64_t first, int64_t count);

// Elements of a float tensor: in place where they lie in a row, and otherwise in `run`.
const float *load_floats(Run *run, const Tensor *source, Stride from, int64_t count);
void load_reals(double *out, const Tensor *source, Stride from, int64_t count);
void load_ints(int64_t *out, const Tensor *source, Stride from, int64_t count);
void store_reals(void *data, DType dtype, int64_t at, const double *values, int64_t count);
void store_ints(void *data, DType dtype, int64_t at, const int64_t *values, int64_t count);
// Gives the values the precision of `dtype`.
void round_reals(double *values, DType dtype, int64_t count);
double round_real(double value, DType dtype);
double largest_finite(DType dtype);

// TensorFlow's kernels run with the processor set to read and write denormal numbers as zero.
void flush_denormals(double *values, DType dtype, int64_t count);

static inline float flush_float(float value) {
  return __builtin_fabsf(value) < 0x1p-126F ? __builtin_copysignf(0, value) : value;
}
