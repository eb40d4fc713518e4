// Goes through an output's elements in order, a short run at a time, and says where each operand's
// elements for that run lie. Broadcasting, transposing, slicing and tiling are all choices of
// strides.
#pragma once

#include "eval/kernel.h"

enum { RUN_LENGTH = 512, MAX_OPERANDS = 3 };

// Elements `start`, `start + step` and so on.
typedef struct {
  int64_t start, step;
} Stride;

typedef struct {
  int64_t size, steps[MAX_OPERANDS];
  int64_t position;
} WalkAxis;

typedef struct {
  // The run that walk_next found: `count` elements, from `at` in the output.
  int64_t at, count;
  Stride operands[MAX_OPERANDS];

  int64_t total;
  int rank;
  WalkAxis axes[2 * KERNEL_MAX_RANK];
} Walk;

// Over one element. Add axes from the outermost, once the output's size is known to fit.
void walk_init(Walk *walk);
void walk_add_axis(Walk *walk, WalkAxis axis);
// Over the stored elements of `output`, to whose shape the operands broadcast.
void walk_broadcast(Walk *walk, const Tensor *output, const Tensor *operands, size_t count);
// False at the end, and after an error.
bool walk_next(Context *context, Walk *walk);

void copy_elements(void *out, const Tensor *source, Stride from, int64_t count);
// Adds an output of this shape, with the elements of `source` that the walk's first operand visits.
bool add_walked_output(Call *call, const Tensor *source, Shape shape, Walk *walk);

// Arithmetic works on runs of doubles or of 64-bit integers, whatever the dtype.
typedef union {
  double reals[RUN_LENGTH];
  int64_t ints[RUN_LENGTH];
} Run;

void load_reals(double *out, const Tensor *source, Stride from, int64_t count);
void load_ints(int64_t *out, const Tensor *source, Stride from, int64_t count);
void store_reals(void *data, DType dtype, int64_t at, const double *values, int64_t count);
void store_ints(void *data, DType dtype, int64_t at, const int64_t *values, int64_t count);
// Gives the values the precision of `dtype`.
void round_reals(double *values, DType dtype, int64_t count);
// TensorFlow's kernels run with the processor set to read and write denormal numbers as zero.
void flush_denormals(double *values, DType dtype, int64_t count);
