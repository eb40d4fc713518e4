// Goes through a tensor's elements in order, a short run at a time, and says where each operand's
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
  // The run that walk_next found: `count` elements, from `at`.
  int64_t at, count;
  Stride operands[MAX_OPERANDS];

  int64_t total;
  int rank;
  WalkAxis axes[2 * MOST_DIMS];
} Walk;

// Over one element. Add axes from the outermost, and walk once their product is known to fit.
void walk_init(Walk *walk);
void walk_add_axis(Walk *walk, WalkAxis axis);
// Over the stored elements of `output`, to whose shape the operands broadcast.
void walk_broadcast(Walk *walk, const Tensor *output, const Tensor *operands, size_t count);
// False at the end, and after an error.
bool walk_next(Context *context, Walk *walk);
