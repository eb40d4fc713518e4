// Seeded random tensors. The same seed gives the same elements on every machine.
#pragma once

#include "graph/tensor.h"

// Start one with `Random random = {seed}`.
typedef struct {
  uint64_t state;
} Random;

uint64_t random_bits(Random *random);
// From 0 up to `bound`, which is at least 1.
int64_t random_below(Random *random, int64_t bound);
// From 0 up to 1.
double random_fraction(Random *random);

typedef enum {
  SAMPLE_NORMAL,   // Around 0, about 1 away. Integers are about 4 away.
  SAMPLE_LARGE,    // About 30 away, which reaches the limits of most activations.
  SAMPLE_TIES,     // The whole numbers from -2 to 2.
  SAMPLE_POSITIVE, // Over 0 and up to 1. Integers are from 1 to 9.
  SAMPLE_SMALL,    // About 0.01 away. Integers are 0 or 1.
  SAMPLE_PIXELS,   // From 0 to 255.
  SAMPLE_MIXED,    // Each element has a scale of its own, from 0.001 to 1000.
  ORDINARY_SAMPLE_KINDS,
  // A third are NaN, an infinity, a zero of either sign, or among the type's extremes.
  SAMPLE_SPECIAL = ORDINARY_SAMPLE_KINDS,
} SampleKind;

// The shape must be known. Strings are short words and numbers.
bool sample_tensor(Arena *arena, Random *random, Tensor *tensor, DType dtype, Shape shape,
                   SampleKind kind);

// The whole numbers from `least` to `most`, such as the indices that an op accepts.
typedef struct {
  int64_t least, most;
  int64_t dealt_count;
} IndexRange;

// Elements within the range. Those of SAMPLE_TIES are its two ends, and real ones of
// SAMPLE_POSITIVE have fractions. Most other kinds are dealt out, so that successive samples cover
// the whole range.
bool sample_in_range(Arena *arena, Random *random, Tensor *tensor, DType dtype, Shape shape,
                     SampleKind kind, IndexRange *range);

// A small size for an open dimension, which differs from axis to axis. From one variant to the
// next, each size changes between even and odd.
int64_t sample_size(int axis, int variant);
