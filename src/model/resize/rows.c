#include "model/resize/rows.h"

bool batches_can_be_joined(Batches batches) {
  Shape shape = batches.items[0].shape;
  for (size_t i = 1; i < batches.count; i++)
    if (!shape_equal(batches.items[i].shape, shape)) return false;
  return batches.place.axis < shape.rank &&
         shape.dims[batches.place.axis] % (batches.place.outer * batches.row_count) == 0;
}

bool batches_join(Arena *arena, Tensor *joined, Batches batches, int64_t row_count) {
  const Tensor *first = &batches.items[0];
  int axis = batches.place.axis;
  int64_t dims[MAX_RANK];
  memcpy(dims, first->shape.dims, (size_t)first->shape.rank * sizeof *dims);
  dims[axis] = dims[axis] / batches.row_count * row_count;
  char *data = tensor_new(arena, joined, first->dtype, (Shape){first->shape.rank, dims});
  if (!data || joined->count == 0) return data != NULL;

  int64_t outer = shape_element_count((Shape){axis, dims}) * batches.place.outer;
  int64_t inner = joined->count / outer / row_count;
  size_t size = element_size(first->dtype);
  for (int64_t run = 0; run < outer * row_count && keep_going(arena->context); run++) {
    int64_t row = run % row_count;
    const Tensor *source = &batches.items[(size_t)(row / batches.row_count) % batches.count];
    int64_t start = (run / row_count * batches.row_count + row % batches.row_count) * inner;
    for (int64_t i = 0; i < inner; i++, data += size)
      memcpy(data, tensor_element(source, start + i), size);
  }
  return !failed(arena->context);
}
