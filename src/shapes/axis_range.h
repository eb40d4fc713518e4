// Which positions `begin:end:step` picks along an axis, as in Python and StridedSlice.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
  int64_t first, step, count;
} AxisRange;

// Going backwards, a bound lies between size - 1 and -1.
static inline int64_t range_bound(int64_t bound, int64_t step, int64_t size) {
  int64_t lowest = step > 0 ? 0 : -1, highest = size + lowest;
  if (bound < 0) bound += size;
  return bound < lowest ? lowest : bound > highest ? highest : bound;
}

// `step` is not 0.
static inline AxisRange range_between(int64_t begin, int64_t end, int64_t step, int64_t size) {
  int64_t first = range_bound(begin, step, size), span = range_bound(end, step, size) - first;
  bool is_empty = span == 0 || (span < 0) != (step < 0);
  return (AxisRange){first, step, is_empty ? 0 : span / step + (span % step != 0)};
}
