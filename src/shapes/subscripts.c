#include "shapes/subscripts.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

PRINTF_LIKE(2) static bool object(Selection *selection, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(selection->fault, sizeof selection->fault, format, arguments);
  va_end(arguments);
  return false;
}

static bool has_bit(uint64_t mask, int position) {
  return mask >> position & 1;
}

static bool select_index(Selection *selection, AxisRange *range, int64_t size, int64_t index) {
  *range = (AxisRange){-1, 1, 1};
  if (size < 0 || !int_is_known(index)) return true;
  range->first = index < 0 ? index + size : index;
  return (index >= -size && index < size) ||
         object(selection, "index %" PRId64 " is outside an axis of size %" PRId64, index, size);
}

static AxisRange select_range(const Subscripts *subscripts, int i, int64_t size) {
  int64_t step = int_at(&subscripts->steps, i);
  int64_t begin = int_at(&subscripts->begins, i), end = int_at(&subscripts->ends, i);
  if (size < 0 || size > INT64_MAX / 4 || !int_is_known(step))
    return (AxisRange){-1, 1, DIM_UNKNOWN};
  if (has_bit(subscripts->open_begins, i)) begin = step > 0 ? 0 : size;
  if (has_bit(subscripts->open_ends, i)) end = step > 0 ? size : -size - 1;
  if (!int_is_known(begin) || !int_is_known(end)) return (AxisRange){-1, 1, size ? DIM_UNKNOWN : 0};
  return range_between(begin, end, step, size);
}

static bool select_along(Selection *selection, const Subscripts *subscripts, int i, int axis) {
  AxisRange *range = &selection->ranges[axis];
  int64_t size = range->count, step = int_at(&subscripts->steps, i);
  if (step == 0) return object(selection, "a step is 0");
  if (has_bit(subscripts->indices, i)) {
    if (int_is_known(step) && step < 0) return object(selection, "an index has a negative step");
    return select_index(selection, range, size, int_at(&subscripts->begins, i));
  }
  *range = select_range(subscripts, i, size);
  selection->dims = dims_append(selection->dims, range->count);
  return true;
}

bool subscripts_select(Selection *selection, const Subscripts *subscripts, Dims from) {
  uint64_t used = subscripts->count < 64 ? ((uint64_t)1 << subscripts->count) - 1 : UINT64_MAX;
  uint64_t ellipses = subscripts->ellipses & used;
  int named = subscripts->count - __builtin_popcountll(ellipses | (subscripts->new_axes & used));
  if (ellipses & (ellipses - 1)) return object(selection, "there is more than one ellipsis");
  if (named > from.rank)
    return object(selection, "there are %d subscripts for a shape of rank %d", named, from.rank);

  for (int i = 0; i < from.rank; i++) selection->ranges[i] = (AxisRange){0, 1, from.at[i]};
  Dims *dims = &selection->dims;
  *dims = SCALAR_DIMS;
  int axis = 0;
  for (int i = 0; i < subscripts->count; i++) {
    if (has_bit(ellipses, i)) {
      *dims = dims_concat(*dims, dims_range(from, axis, axis + from.rank - named));
      axis += from.rank - named;
    } else if (has_bit(subscripts->new_axes, i)) {
      *dims = dims_append(*dims, 1);
    } else if (!select_along(selection, subscripts, i, axis++)) {
      return false;
    }
  }
  *dims = dims_concat(*dims, dims_range(from, axis, MOST_DIMS));
  return true;
}
