#include "format/fields.h"
#include "graph/tensor.h"

#include <inttypes.h>

bool shape_decode(Arena *arena, Shape *shape, Str message) {
  int64_t sizes[MAX_RANK];
  int rank = 0;
  bool is_unknown = false;
  *shape = SHAPE_UNKNOWN;
  for (WireField field; wire_next(&message, &field);) {
    if (field.tag == SHAPE_UNKNOWN_RANK) is_unknown = field.value != 0;
    if (field.tag != SHAPE_DIM) continue;
    if (rank == MAX_RANK)
      return fail(arena->context, STATUS_BAD_INPUT, "a shape has over %d dimensions", MAX_RANK);
    int64_t size = (int64_t)wire_get_value(field.bytes, DIM_SIZE);
    sizes[rank++] = size < 0 ? DIM_UNKNOWN : size;
  }
  if (message.size) return fail(arena->context, STATUS_BAD_INPUT, "a shape is damaged");
  return is_unknown || shape_copy(arena, shape, (Shape){rank, sizes});
}

bool shape_copy(Arena *arena, Shape *copy, Shape shape) {
  int64_t *dims = NULL;
  if (shape.rank > 0) {
    size_t size = (size_t)shape.rank * sizeof *dims;
    dims = arena_alloc(arena, size);
    if (!dims) return false;
    memcpy(dims, shape.dims, size);
  }
  *copy = (Shape){shape.rank, dims};
  return true;
}

Str shape_encode(Arena *arena, Shape shape) {
  if (shape.rank == RANK_UNKNOWN)
    return arena_copy(arena, (Str){(char[]){SHAPE_UNKNOWN_RANK, 1}, 2});
  size_t capacity = 0, size = 0;
  for (int i = 0; i < shape.rank; i++) capacity += 3 + wire_varint_size((uint64_t)shape.dims[i]);
  char *out = arena_alloc(arena, capacity);
  if (!out) return (Str){0};
  for (int i = 0; i < shape.rank; i++) {
    uint64_t dim = (uint64_t)shape.dims[i];
    out[size++] = SHAPE_DIM;
    out[size++] = (char)(dim ? 1 + wire_varint_size(dim) : 0);
    if (dim == 0) continue;
    out[size++] = DIM_SIZE;
    size += wire_encode_varint(out + size, dim);
  }
  return (Str){out, size};
}

bool shape_equal(Shape a, Shape b) {
  return a.rank == b.rank &&
         (a.rank <= 0 || memcmp(a.dims, b.dims, (size_t)a.rank * sizeof *a.dims) == 0);
}

int64_t shape_element_count(Shape shape) {
  if (shape.rank < 0) return -1;
  int64_t count = 1;
  bool is_empty = false;
  // An empty shape must fit without its zeros too, so that any of its strides does.
  for (int i = 0; i < shape.rank; i++) {
    if (shape.dims[i] == 0)
      is_empty = true;
    else if (shape.dims[i] < 0 || __builtin_mul_overflow(count, shape.dims[i], &count))
      return -1;
  }
  return is_empty ? 0 : count;
}

void shape_print(Buffer *out, Shape shape) {
  if (shape.rank < 0) {
    buffer_push(out, '?');
    return;
  }
  buffer_push(out, '[');
  for (int i = 0; i < shape.rank; i++) {
    if (i) buffer_push(out, ',');
    if (shape.dims[i] < 0)
      buffer_push(out, '?');
    else
      buffer_format(out, "%" PRId64, shape.dims[i]);
  }
  buffer_push(out, ']');
}
