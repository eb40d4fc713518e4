// What tensor lists and tensor arrays have in common.
#include "eval/operator.h"

#include <inttypes.h>

bool sequence_resize(Operation *operation, Datum *sequence, int64_t count) {
  size_t limit = operation->machine->request->byte_limit;
  if (count < 0) return operation_raise(operation, "it cannot have %" PRId64 " items", count);
  if (limit && (uint64_t)count > limit / sizeof(Datum *))
    return machine_stop(operation->machine, EVAL_TOO_MUCH_WORK, operation->node,
                        "it would have %" PRId64 " items", count);
  while (sequence->items.count > (size_t)count)
    datum_release(operation->context, vec_pop(&sequence->items));
  if (!vec_reserve(operation->context, &sequence->items, (size_t)count - sequence->items.count))
    return false;
  while (sequence->items.count < (size_t)count)
    sequence->items.items[sequence->items.count++] = NULL;
  return true;
}

bool sequence_check_index(Operation *operation, const Datum *sequence, int64_t index) {
  return (uint64_t)index < sequence->items.count ||
         operation_raise(operation, "there is no item %" PRId64 " among %zu", index,
                         sequence->items.count);
}

bool sequence_check_item(Operation *operation, const Datum *sequence, const Datum *item) {
  const Tensor *wanted = &sequence->tensor, *found = &item->tensor;
  if (found->dtype != wanted->dtype)
    return operation_raise(operation, "the item is of type %s, not %s", dtype_name(found->dtype),
                           dtype_name(wanted->dtype));
  return shapes_are_compatible(found->shape, wanted->shape) ||
         operation_raise_shape(operation, "the item", found->shape, wanted->shape);
}

bool merge_item_shape(Operation *operation, Dims *shape, Shape other) {
  if (other.rank >= MOST_DIMS)
    return operation_give_up(operation, "its items have %d dimensions", other.rank);
  if (!shapes_are_compatible(other, dims_as_shape(shape)))
    return operation_raise_shape(operation, "an item", other, dims_as_shape(shape));
  for (int i = 0; i < other.rank; i++)
    if (shape->rank < 0 || other.dims[i] >= 0) shape->at[i] = other.dims[i];
  if (other.rank >= 0) shape->rank = other.rank;
  return true;
}

bool give_stacked(Operation *operation, DType dtype, Shape shape, Datum *const *items,
                  size_t count) {
  Context *context = operation->context;
  Dims dims = {.rank = RANK_UNKNOWN};
  bool fits = merge_item_shape(operation, &dims, shape);
  for (size_t i = 0; fits && i < count; i++)
    fits = !items[i] || merge_item_shape(operation, &dims, items[i]->tensor.shape);
  if (!fits) return false;
  if (shape_element_count(dims_as_shape(&dims)) < 0)
    return operation_raise(operation, "no item is set, and the items' shape is not known");
  if (count == 0) {
    memmove(dims.at + 1, dims.at, (size_t)dims.rank++ * sizeof *dims.at);
    dims.at[0] = 0;
    return give(operation, datum_of_zeros(context, dtype, dims_as_shape(&dims)));
  }
  Datum *zeros = datum_of_zeros(context, dtype, dims_as_shape(&dims));
  Datum **rows = mem_zeroed(context, count, sizeof(Datum *));
  for (size_t i = 0; rows && i < count; i++) rows[i] = items[i] ? items[i] : zeros;
  bool is_done = give_computed(operation, "Pack", rows, count, NULL, 0);
  mem_free(context, (void *)rows);
  datum_release(context, zeros);
  return is_done;
}

bool give_concatenated(Operation *operation, Datum *const *items, size_t count) {
  Context *context = operation->context;
  for (size_t i = 0; i < count; i++)
    if (!items[i]) return operation_give_up(operation, "item %zu is not set", i);
  if (count == 0) return operation_give_up(operation, "there are no items");
  Datum *axis = datum_of_zeros(context, DT_INT32, SHAPE_SCALAR);
  Datum **inputs = mem_zeroed(context, count + 1, sizeof(Datum *));
  int64_t *lengths = mem_zeroed(context, count, sizeof *lengths);
  for (size_t i = 0; inputs && lengths && i < count; i++) {
    inputs[i] = items[i];
    inputs[i + 1] = axis;
    if (items[i]->tensor.shape.rank) lengths[i] = items[i]->tensor.shape.dims[0];
  }
  bool is_done =
      give_computed(operation, "ConcatV2", inputs, count + 1, NULL, 0) &&
      give(operation, datum_of_ints(context, DT_INT64, (Shape){1, &(int64_t){count}}, lengths));
  mem_free(context, lengths);
  mem_free(context, (void *)inputs);
  datum_release(context, axis);
  return is_done;
}

bool give_rows(Operation *operation, Datum *tensor) {
  Shape shape = tensor->tensor.shape;
  if (shape.rank == 0) return operation_raise(operation, "a scalar has no rows");
  NamedAttr attr = {STR("num"), attr_int(shape.dims[0])};
  return shape.dims[0] == 0 || give_computed(operation, "Unpack", &tensor, 1, &attr, 1);
}

bool give_parts(Operation *operation, Datum *tensor, Datum *lengths) {
  NamedAttr attr = {STR("num_split"), attr_int(lengths->tensor.count)};
  for (int64_t i = 0; i < lengths->tensor.stored; i++)
    if (tensor_int(&lengths->tensor, i) < 0)
      return operation_raise(operation, "a length is negative");
  if (lengths->tensor.count == 0) return operation_give_up(operation, "there are no lengths");
  Datum *inputs[] = {tensor, lengths, datum_of_zeros(operation->context, DT_INT32, SHAPE_SCALAR)};
  bool is_done = give_computed(operation, "SplitV", inputs, COUNT_OF(inputs), &attr, 1);
  datum_release(operation->context, inputs[2]);
  return is_done;
}
