#include "eval/sample.h"

#include <float.h>
#include <math.h>

// SplitMix64.
uint64_t random_bits(Random *random) {
  uint64_t bits = random->state += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

int64_t random_below(Random *random, int64_t bound) {
  return (int64_t)(random_bits(random) % (uint64_t)bound);
}

double random_fraction(Random *random) {
  return (double)(random_bits(random) >> 11) * 0x1p-53;
}

// A sum of uniform numbers is nearly normal, and needs no function that machines round differently.
static double random_normal(Random *random) {
  double sum = 0;
  for (int i = 0; i < 3; i++) sum += random_fraction(random);
  return 2 * sum - 3;
}

static double ordinary_value(Random *random, SampleKind kind, bool is_whole) {
  switch (kind) {
  case SAMPLE_LARGE: return 30 * random_normal(random);
  case SAMPLE_TIES: return (double)(random_below(random, 5) - 2);
  case SAMPLE_POSITIVE:
    return is_whole ? (double)(1 + random_below(random, 9)) : 1 - random_fraction(random);
  case SAMPLE_SMALL:
    return is_whole ? (double)random_below(random, 2) : random_normal(random) / 100;
  case SAMPLE_PIXELS: return (double)random_below(random, 256);
  case SAMPLE_MIXED: {
    double value = random_normal(random);
    return ldexp(value, (int)random_below(random, 21) - 10);
  }
  default: return random_normal(random) * (is_whole ? 4 : 1);
  }
}

static void set_special_real(Random *random, void *data, DType dtype, int64_t index) {
  double largest = dtype == DT_DOUBLE ? DBL_MAX : dtype == DT_HALF ? 65504 : 0x1p127;
  double smallest = dtype == DT_DOUBLE ? DBL_MIN : dtype == DT_HALF ? 0x1p-14 : FLT_MIN;
  const double values[] = {NAN, INFINITY, 0, largest, smallest, 1};
  double value = values[random_below(random, COUNT_OF(values))];
  element_set_double(data, dtype, index, random_below(random, 2) ? -value : value);
}

// The bits of the largest signed integer, its successor, -1 and 0 are the extremes of either sign.
static void set_special_integer(Random *random, void *data, DType dtype, int64_t index) {
  int64_t largest = INT64_MAX >> (64 - 8 * dtype_size(dtype));
  const int64_t values[] = {largest, -largest - 1, -1, 0};
  element_set_int(data, dtype, index, values[random_below(random, COUNT_OF(values))]);
}

static void set_element(Random *random, void *data, DType dtype, int64_t index, SampleKind kind) {
  static const char *const words[] = {"", "0", "1", "7", "-2.5", "a", "b", "the", "Two words"};
  bool is_special = kind == SAMPLE_SPECIAL && random_below(random, 3) == 0;
  if (dtype == DT_STRING) {
    ((Str *)data)[index] = str_from(words[random_below(random, COUNT_OF(words))]);
  } else if (dtype == DT_BOOL) {
    element_set_int(data, dtype, index, random_below(random, 2));
  } else if (is_special) {
    (dtype_is_integer(dtype) ? set_special_integer : set_special_real)(random, data, dtype, index);
  } else {
    double value = ordinary_value(random, kind, dtype_is_integer(dtype));
    element_set_double(data, dtype, index,
                       dtype_class(dtype) == DTYPE_UNSIGNED ? fabs(value) : value);
  }
}

bool sample_tensor(Arena *arena, Random *random, Tensor *tensor, DType dtype, Shape shape,
                   SampleKind kind) {
  void *data = tensor_new(arena, tensor, dtype, shape);
  int64_t count = tensor->count;
  if (dtype_class(dtype) == DTYPE_COMPLEX) {
    dtype = dtype == DT_COMPLEX64 ? DT_FLOAT : DT_DOUBLE;
    count *= 2;
  }
  for (int64_t i = 0; data && i < count && keep_going(arena->context); i++)
    set_element(random, data, dtype, i, kind);
  return !failed(arena->context);
}

static double value_in_range(Random *random, IndexRange *range, SampleKind kind, bool is_whole) {
  // A prime above any range's size, so that its multiples visit each member once.
  const uint64_t stride = 2654435761;
  int64_t span = range->most - range->least;
  if (kind == SAMPLE_TIES) return (double)(random_below(random, 2) * span);
  if (kind == SAMPLE_POSITIVE && !is_whole) return random_fraction(random) * (double)span;
  if (kind == SAMPLE_MIXED) return (double)random_below(random, span + 1);
  return (double)((uint64_t)++range->dealt_count * stride % ((uint64_t)span + 1));
}

bool sample_in_range(Arena *arena, Random *random, Tensor *tensor, DType dtype, Shape shape,
                     SampleKind kind, IndexRange *range) {
  if (dtype == DT_STRING) return sample_tensor(arena, random, tensor, dtype, shape, kind);
  void *data = tensor_new(arena, tensor, dtype, shape);
  for (int64_t i = 0; data && i < tensor->count && keep_going(arena->context); i++)
    element_set_double(data, dtype, i,
                       (double)range->least +
                           value_in_range(random, range, kind, !dtype_has_fractions(dtype)));
  return !failed(arena->context);
}

int64_t sample_size(int axis, int variant) {
  static const int64_t sizes[] = {2, 5, 7, 4, 3, 6};
  return sizes[axis % (int)COUNT_OF(sizes)] + variant % 2;
}
