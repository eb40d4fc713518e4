// The tensor arrays of TensorFlow 1. Each item is written once and, by default, read once. The
// `flow` values only put the ops in order.
#include "eval/operator.h"

#include <inttypes.h>

// An item that has been read and cleared is the machine's token.
static bool is_cleared(const Operation *operation, const Datum *item) {
  return item == operation->machine->token;
}

static bool give_flow(Operation *operation) {
  return give(operation, datum_of_zeros(operation->context, DT_FLOAT, SHAPE_SCALAR));
}

static bool read_shape_attr(Operation *operation, Shape *shape, Arena *arena) {
  Attr attr = node_attr(operation->node, STR("element_shape"));
  *shape = SHAPE_UNKNOWN;
  return !attr_is(attr, ATTR_SHAPE) || operation->machine->request->ignores_declared_shapes ||
         attr_to_shape(arena, shape, attr);
}

static bool make_array(Operation *operation) {
  Arena arena = {.context = operation->context};
  Shape shape;
  DType dtype = operation_dtype(operation, "dtype");
  Datum *array = read_shape_attr(operation, &shape, &arena)
                     ? datum_new(operation->context, DATUM_ARRAY, dtype, shape)
                     : NULL;
  arena_free(&arena);
  if (!array) return false;
  array->maker = operation->node;
  return give(operation, array) && sequence_resize(operation, array, int_input(operation, 0)) &&
         give_flow(operation);
}

static bool write_item(Operation *operation, int64_t index, Datum *item) {
  Datum *array = operation->in[0];
  if (index >= (int64_t)array->items.count && node_bool(array->maker, "dynamic_size") &&
      !sequence_resize(operation, array, index + 1))
    return false;
  if (!sequence_check_index(operation, array, index) ||
      !sequence_check_item(operation, array, item))
    return false;
  if (array->items.items[index])
    return operation_raise(operation, "item %" PRId64 " has been written or read already", index);
  Shape shape = item->tensor.shape;
  if (node_bool(array->maker, "identical_element_shapes")) {
    array->tensor.shape.rank = shape.rank;
    memcpy(array->dims, shape.dims, (size_t)shape.rank * sizeof *shape.dims);
  }
  array->items.items[index] = datum_hold(item);
  return true;
}

// Adds the item as an output. One that was never written reads as zeros.
static bool give_item(Operation *operation, int64_t index, Shape shape) {
  Datum *array = operation->in[0];
  if (operation_dtype(operation, "dtype") != array->tensor.dtype)
    return operation_raise(operation, "the array holds %s", dtype_name(array->tensor.dtype));
  if (!sequence_check_index(operation, array, index)) return false;
  Datum **item = &array->items.items[index];
  if (is_cleared(operation, *item))
    return operation_raise(operation, "item %" PRId64 " was cleared when it was first read", index);
  if (!*item && shape_element_count(shape) < 0)
    return operation_raise(operation, "item %" PRId64 " is not set, and its shape is not known",
                           index);
  if (!*item) *item = datum_of_zeros(operation->context, array->tensor.dtype, shape);
  if (!give(operation, datum_hold(*item))) return false;
  if (node_bool(array->maker, "clear_after_read"))
    datum_put(operation->context, item, datum_hold(operation->machine->token));
  return true;
}

// Drops the first outputs, which were only steps on the way.
static bool drop_outputs(Operation *operation, size_t count) {
  Datum **outputs = operation->out.items;
  for (size_t i = 0; i < operation->out.count; i++) {
    if (i < count) datum_release(operation->context, outputs[i]);
    outputs[i] = i + count < operation->out.count ? outputs[i + count] : NULL;
  }
  operation->out.count -= count;
  return true;
}

static bool write_outputs(Operation *operation, const Tensor *indices) {
  size_t count = operation->out.count;
  for (size_t i = 0; i < count; i++)
    if (!write_item(operation, indices ? tensor_int(indices, (int64_t)i) : (int64_t)i,
                    operation->out.items[i]))
      return false;
  return give_flow(operation) && drop_outputs(operation, count);
}

static bool array_write(Operation *operation) {
  return write_item(operation, int_input(operation, 1), operation->in[2]) && give_flow(operation);
}

static bool array_read(Operation *operation) {
  return give_item(operation, int_input(operation, 1), operation->in[0]->tensor.shape);
}

static bool scatter(Operation *operation) {
  const Tensor *indices = &operation->in[1]->tensor;
  if (!give_rows(operation, operation->in[2])) return false;
  if (indices->count != (int64_t)operation->out.count)
    return operation_raise(operation, "the indices are not as many as the rows");
  return write_outputs(operation, indices);
}

static bool split(Operation *operation) {
  const Datum *array = operation->in[0];
  int64_t count = operation->in[2]->tensor.count, size = (int64_t)array->items.count;
  if (count < size || (count > size && !node_bool(array->maker, "dynamic_size")))
    return operation_raise(operation, "the lengths are not as many as the array's items");
  return give_parts(operation, operation->in[1], operation->in[2]) &&
         write_outputs(operation, NULL);
}

static bool gather(Operation *operation) {
  const Datum *array = operation->in[0];
  const Tensor *indices = &operation->in[1]->tensor;
  size_t count = (size_t)indices->count;
  Arena arena = {.context = operation->context};
  Dims shape = {.rank = RANK_UNKNOWN};
  Shape declared;
  bool is_done = read_shape_attr(operation, &declared, &arena) &&
                 merge_item_shape(operation, &shape, declared) &&
                 merge_item_shape(operation, &shape, array->tensor.shape);
  arena_free(&arena);
  for (size_t i = 0; is_done && i < count; i++)
    is_done = give_item(operation, tensor_int(indices, (int64_t)i), dims_as_shape(&shape));
  return is_done &&
         give_stacked(operation, array->tensor.dtype, dims_as_shape(&shape), operation->out.items,
                      count) &&
         drop_outputs(operation, count);
}

static bool concatenate(Operation *operation) {
  const Datum *array = operation->in[0];
  size_t count = array->items.count;
  for (size_t i = 0; i < count; i++)
    if (!give_item(operation, (int64_t)i, array->tensor.shape)) return false;
  return give_concatenated(operation, operation->out.items, count) &&
         drop_outputs(operation, count);
}

static bool size(Operation *operation) {
  return give_int(operation, DT_INT32, (int64_t)operation->in[0]->items.count);
}

static bool close_array(Operation *operation) {
  return sequence_resize(operation, operation->in[0], 0);
}

OPERATOR(array, "I", make_array);
OPERATOR(array_write, "AITT", array_write);
OPERATOR(array_read, "AIT", array_read);
OPERATOR(array_scatter, "ANTT", scatter);
OPERATOR(array_split, "ATNT", split);
OPERATOR(array_gather, "ANT", gather);
OPERATOR(array_concat, "AT", concatenate);
OPERATOR(array_size, "AT", size);
OPERATOR(array_close, "A", close_array);
