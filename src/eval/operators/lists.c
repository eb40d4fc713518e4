// Tensor lists. They are values, so an op that changes one works on a copy unless it is the last
// to use it. That keeps a loop that fills a list linear.
#include "eval/operator.h"

// From a vector with -1 for an unknown size, or the scalar -1 for an unknown rank.
static bool merge_shape_input(Operation *operation, Dims *shape, size_t index) {
  const Tensor *sizes = &operation->in[index]->tensor;
  if (operation->machine->request->ignores_declared_shapes ||
      (sizes->shape.rank == 0 && tensor_int(sizes, 0) == -1))
    return true;
  if (sizes->shape.rank != 1)
    return operation_raise(operation, "an item's shape must be a vector or -1");
  Dims given = {.rank = sizes->count < MOST_DIMS ? (int)sizes->count : MOST_DIMS};
  for (int i = 0; i < given.rank; i++)
    if ((given.at[i] = tensor_int(sizes, i)) < DIM_UNKNOWN)
      return operation_raise(operation, "an item's size is under -1");
  return merge_item_shape(operation, shape, dims_as_shape(&given));
}

static bool check_dtype(Operation *operation) {
  DType found = operation->in[0]->tensor.dtype;
  DType wanted = operation_dtype(operation, "element_dtype");
  return found == wanted || operation_raise(operation, "the list holds %s, not %s",
                                            dtype_name(found), dtype_name(wanted));
}

// What the list in input 0 and input `index` together say.
static bool read_item_shape(Operation *operation, Dims *shape, size_t index) {
  *shape = (Dims){.rank = RANK_UNKNOWN};
  return check_dtype(operation) &&
         merge_item_shape(operation, shape, operation->in[0]->tensor.shape) &&
         merge_shape_input(operation, shape, index);
}

// Adds it as the output. NULL on failure.
static Datum *give_new_list(Operation *operation, size_t shape_input) {
  Dims shape = {.rank = RANK_UNKNOWN};
  DType dtype = operation_dtype(operation, "element_dtype");
  if (!merge_shape_input(operation, &shape, shape_input)) return NULL;
  Datum *list = datum_new(operation->context, DATUM_LIST, dtype, dims_as_shape(&shape));
  if (list) list->maker = operation->node;
  return give(operation, list) ? list : NULL;
}

// Adds input 0 as the output, for the caller to change. NULL on failure.
static Datum *give_changed_list(Operation *operation) {
  const Datum *old = operation->in[0];
  Datum *list = old->holder_count == 1 ? datum_take(&operation->in[0])
                                       : datum_new(operation->context, DATUM_LIST,
                                                   old->tensor.dtype, old->tensor.shape);
  if (!give(operation, list)) return NULL;
  if (list == old) return list;
  list->most_items = old->most_items;
  list->maker = old->maker;
  if (!sequence_resize(operation, list, (int64_t)old->items.count)) return NULL;
  for (size_t i = 0; i < old->items.count; i++)
    list->items.items[i] = datum_hold(old->items.items[i]);
  return list;
}

static bool set_item(Operation *operation, Datum *list, int64_t index, Datum *item, bool may_grow) {
  if (may_grow && index >= (int64_t)list->items.count &&
      !sequence_resize(operation, list, index + 1))
    return false;
  if (!sequence_check_index(operation, list, index) || !sequence_check_item(operation, list, item))
    return false;
  datum_put(operation->context, &list->items.items[index], datum_hold(item));
  return true;
}

// Moves the outputs that follow the list into it: to `indices`, or in order without them.
static bool take_items(Operation *operation, Datum *list, const Tensor *indices) {
  size_t count = operation->out.count - 1;
  if (indices && indices->count != (int64_t)count)
    return operation_raise(operation, "the indices are not as many as the rows");
  for (size_t i = 0; i < count; i++)
    if (!set_item(operation, list, indices ? tensor_int(indices, (int64_t)i) : (int64_t)i,
                  operation->out.items[i + 1], true))
      return false;
  return true;
}

static bool empty_list(Operation *operation) {
  Datum *list = give_new_list(operation, 0);
  if (list) list->most_items = int_input(operation, 1);
  return list != NULL;
}

static bool reserve(Operation *operation) {
  Datum *list = give_new_list(operation, 0);
  return list && sequence_resize(operation, list, int_input(operation, 1));
}

static bool from_tensor(Operation *operation) {
  Datum *list = give_new_list(operation, 1);
  return list && give_rows(operation, operation->in[0]) && take_items(operation, list, NULL);
}

static bool split(Operation *operation) {
  Datum *list = give_new_list(operation, 1);
  return list && give_parts(operation, operation->in[0], operation->in[2]) &&
         take_items(operation, list, NULL);
}

static bool scatter(Operation *operation) {
  Datum *list = give_new_list(operation, 2);
  int64_t count = operation->in_count > 3 ? int_input(operation, 3) : -1;
  const Tensor *indices = &operation->in[1]->tensor;
  if (!list || (count != -1 && !sequence_resize(operation, list, count))) return false;
  for (int64_t i = 0; count != -1 && i < indices->stored; i++)
    if (!sequence_check_index(operation, list, tensor_int(indices, i))) return false;
  return give_rows(operation, operation->in[0]) && take_items(operation, list, indices);
}

static bool scatter_into(Operation *operation) {
  Datum *list = give_changed_list(operation);
  return list && give_rows(operation, operation->in[1]) &&
         take_items(operation, list, &operation->in[2]->tensor);
}

static bool list_set_item(Operation *operation) {
  Datum *list = give_changed_list(operation);
  return list && set_item(operation, list, int_input(operation, 1), operation->in[2],
                          node_bool(operation->node, "resize_if_index_out_of_bounds"));
}

static bool push_back(Operation *operation) {
  Datum *list = give_changed_list(operation);
  if (!list) return false;
  int64_t count = (int64_t)list->items.count;
  if (list->most_items >= 0 && count >= list->most_items)
    return operation_raise(operation, "the list is full");
  return set_item(operation, list, count, operation->in[1], true);
}

static bool resize(Operation *operation) {
  Datum *list = give_changed_list(operation);
  return list && sequence_resize(operation, list, int_input(operation, 1));
}

// An item that is not set reads as zeros, of the shape that the other items have.
static bool give_item(Operation *operation, const Datum *list, int64_t index, Dims *shape) {
  if (!sequence_check_index(operation, list, index)) return false;
  Datum *const *items = list->items.items;
  if (items[index]) return give(operation, datum_hold(items[index]));
  for (size_t i = 0; i < list->items.count && shape_element_count(dims_as_shape(shape)) < 0; i++)
    if (items[i] && !merge_item_shape(operation, shape, items[i]->tensor.shape)) return false;
  if (shape_element_count(dims_as_shape(shape)) < 0)
    return operation_raise(operation, "the item is not set, and its shape is not known");
  return give(operation,
              datum_of_zeros(operation->context, list->tensor.dtype, dims_as_shape(shape)));
}

static bool get_item(Operation *operation) {
  Dims shape = {.rank = RANK_UNKNOWN};
  const Datum *list = operation->in[0];
  int64_t index = int_input(operation, 1);
  bool is_set = (uint64_t)index < list->items.count && list->items.items[index];
  return (is_set ? check_dtype(operation) : read_item_shape(operation, &shape, 2)) &&
         give_item(operation, list, index, &shape);
}

static bool pop_back(Operation *operation) {
  Dims shape;
  Datum *list = read_item_shape(operation, &shape, 1) ? give_changed_list(operation) : NULL;
  int64_t last = list ? (int64_t)list->items.count - 1 : 0;
  return list && give_item(operation, list, last, &shape) && sequence_resize(operation, list, last);
}

static bool stack(Operation *operation) {
  Dims shape;
  const Datum *list = operation->in[0];
  int64_t wanted = node_int(operation->node, "num_elements", -1);
  if (wanted != -1 && wanted != (int64_t)list->items.count)
    return operation_raise(operation, "the list has %zu items, not %lld", list->items.count,
                           (long long)wanted);
  return read_item_shape(operation, &shape, 1) &&
         give_stacked(operation, list->tensor.dtype, dims_as_shape(&shape), list->items.items,
                      list->items.count);
}

static bool gather(Operation *operation) {
  Dims shape;
  const Datum *list = operation->in[0];
  const Tensor *indices = &operation->in[1]->tensor;
  if (!read_item_shape(operation, &shape, 2)) return false;
  Datum **items = mem_zeroed(operation->context, (size_t)indices->count, sizeof(Datum *));
  bool is_done = items != NULL;
  for (int64_t i = 0; is_done && i < indices->count; i++)
    if ((is_done = sequence_check_index(operation, list, tensor_int(indices, i))))
      items[i] = list->items.items[tensor_int(indices, i)];
  is_done = is_done && give_stacked(operation, list->tensor.dtype, dims_as_shape(&shape), items,
                                    (size_t)indices->count);
  mem_free(operation->context, (void *)items);
  return is_done;
}

static bool concatenate(Operation *operation) {
  const Datum *list = operation->in[0];
  return check_dtype(operation) &&
         give_concatenated(operation, list->items.items, list->items.count);
}

static bool length(Operation *operation) {
  return give_int(operation, DT_INT32, (int64_t)operation->in[0]->items.count);
}

static bool element_shape(Operation *operation) {
  Shape shape = operation->in[0]->tensor.shape;
  DType dtype = node_type(operation->node, "shape_type");
  if (shape.rank < 0) return give_int(operation, dtype, -1);
  Shape vector = {1, &(int64_t){shape.rank}};
  return give(operation, datum_of_ints(operation->context, dtype, vector, shape.dims));
}

OPERATOR(empty_list, "TI", empty_list);
OPERATOR(list_reserve, "TI", reserve);
OPERATOR(list_from_tensor, "TT", from_tensor);
OPERATOR(list_split, "TTN", split);
OPERATOR(list_scatter, "TNT", scatter);
OPERATOR(list_scatter_v2, "TNTI", scatter);
OPERATOR(list_scatter_into, "LTN", scatter_into);
OPERATOR(list_set_item, "LIT", list_set_item);
OPERATOR(list_push_back, "LT", push_back);
OPERATOR(list_resize, "LI", resize);
OPERATOR(list_get_item, "LIT", get_item);
OPERATOR(list_pop_back, "LT", pop_back);
OPERATOR(list_stack, "LT", stack);
OPERATOR(list_gather, "LNT", gather);
OPERATOR(list_concat, "L*", concatenate);
OPERATOR(list_length, "L", length);
OPERATOR(list_element_shape, "L", element_shape);
