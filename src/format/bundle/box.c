#include "format/bundle/box.h"

#include "format/fields.h"

bool box_from_shape(Box *box, Str shape) {
  if (wire_get_value(shape, SHAPE_UNKNOWN_RANK)) return false;
  box->rank = 0;
  int64_t product = 1; // Of all but the zeros, so that no part of the box can overflow either.
  for (Str dimension; wire_next_bytes(&shape, SHAPE_DIM, &dimension); box->rank++) {
    int64_t size = (int64_t)wire_get_value(dimension, DIM_SIZE);
    if (box->rank == BOX_MAX_RANK || size < 0) return false;
    if (size && __builtin_mul_overflow(product, size, &product)) return false;
    box->starts[box->rank] = 0;
    box->sizes[box->rank] = size;
  }
  return true;
}

bool box_from_slice(Box *box, Str slice) {
  box->rank = 0;
  for (Str extent; wire_next_bytes(&slice, SLICE_EXTENT, &extent); box->rank++) {
    if (box->rank == BOX_MAX_RANK) return false;
    box->starts[box->rank] = (int64_t)wire_get_value(extent, EXTENT_START);
    box->sizes[box->rank] = -1;
    for (WireField field; wire_next(&extent, &field);)
      if (field.tag == EXTENT_LENGTH) box->sizes[box->rank] = (int64_t)field.value;
  }
  return true;
}

bool box_resolve(Box *box, const Box *whole) {
  if (box->rank != whole->rank) return false;
  for (size_t i = 0; i < box->rank; i++) {
    if (box->sizes[i] == -1) box->sizes[i] = whole->sizes[i];
    if (box->starts[i] < 0 || box->sizes[i] < 0 || box->starts[i] > whole->sizes[i] - box->sizes[i])
      return false;
  }
  return true;
}

int64_t box_count(const Box *box) {
  int64_t count = 1;
  for (size_t i = 0; i < box->rank; i++) count *= box->sizes[i];
  return count;
}

void box_intersect(Box *common, const Box *a, const Box *b) {
  common->rank = a->rank;
  for (size_t i = 0; i < a->rank; i++) {
    int64_t a_end = a->starts[i] + a->sizes[i], b_end = b->starts[i] + b->sizes[i];
    int64_t start = a->starts[i] > b->starts[i] ? a->starts[i] : b->starts[i];
    int64_t end = a_end < b_end ? a_end : b_end;
    common->starts[i] = start;
    common->sizes[i] = end > start ? end - start : 0;
  }
}

// Where the element with this position in `inner` lies in `outer`.
static size_t position_in(const Box *outer, const Box *inner, int64_t position) {
  int64_t result = 0, stride = 1;
  for (size_t i = outer->rank; i-- > 0;) {
    result += (inner->starts[i] + position % inner->sizes[i] - outer->starts[i]) * stride;
    position /= inner->sizes[i];
    stride *= outer->sizes[i];
  }
  return (size_t)result;
}

void box_copy(char *to, const Box *to_box, const char *from, const Box *from_box, size_t width) {
  Box common;
  box_intersect(&common, to_box, from_box);
  // Elements are adjacent on both sides up to the last dimension that is cut.
  int64_t run = 1, count = box_count(&common);
  for (size_t i = common.rank; i-- > 0;) {
    run *= common.sizes[i];
    if (common.sizes[i] != to_box->sizes[i] || common.sizes[i] != from_box->sizes[i]) break;
  }
  for (int64_t position = 0; position < count; position += run)
    memcpy(to + position_in(to_box, &common, position) * width,
           from + position_in(from_box, &common, position) * width, (size_t)run * width);
}

void box_put_shape(Buffer *out, const Box *box) {
  for (size_t i = 0; i < box->rank; i++) {
    size_t start = wire_begin(out, SHAPE_DIM);
    if (box->sizes[i]) wire_put_value(out, DIM_SIZE, (uint64_t)box->sizes[i]);
    wire_end(out, start);
  }
}

// Keys use an encoding that sorts as the numbers do: big-endian, with the first bits flipped, one
// for each byte.
static void put_ordered(Buffer *out, int64_t value) {
  uint64_t magnitude = (uint64_t)(value < 0 ? ~value : value);
  int size = (64 - __builtin_clzll(magnitude | 1)) / 7 + 1;
  for (int i = 0; i < size; i++) {
    int shift = 8 * (size - 1 - i), flipped = size - 8 * i;
    uint8_t byte = (uint8_t)(value >> (shift < 63 ? shift : 63));
    if (flipped > 0) byte ^= (uint8_t)(0xFF00 >> (flipped < 8 ? flipped : 8));
    buffer_push(out, (char)byte);
  }
}

void box_put_slice_key(Buffer *out, Str name, const Box *box) {
  buffer_push(out, '\0');
  for (size_t i = 0; i < name.size; i++) {
    buffer_push(out, name.data[i]);
    if (name.data[i] == '\0' || name.data[i] == '\xFF') buffer_push(out, (char)~name.data[i]);
  }
  buffer_append(out, STR("\0\1"));
  buffer_push(out, (char)(box->rank > 0));
  if (box->rank) buffer_push(out, (char)box->rank);
  for (size_t i = 0; i < box->rank; i++) {
    put_ordered(out, box->starts[i]);
    put_ordered(out, box->sizes[i]);
  }
}
