#include "eval/datum.h"

#include "eval/convert.h"
#include "graph/node.h"

Datum *datum_new(Context *context, DatumKind kind, DType dtype, Shape shape) {
  size_t rank = shape.rank > 0 ? (size_t)shape.rank : 0;
  // An array learns the shape of its items as they are written.
  size_t room = kind == DATUM_ARRAY && rank < MAX_RANK ? MAX_RANK : rank;
  Datum *datum = mem_alloc(context, sizeof *datum + room * sizeof *datum->dims);
  if (!datum) return NULL;
  *datum = (Datum){1, kind, {dtype, .shape = {shape.rank, datum->dims}}, .most_items = -1};
  if (rank) memcpy(datum->dims, shape.dims, rank * sizeof *datum->dims);
  return datum;
}

Datum *datum_of_tensor(Context *context, const Tensor *tensor, TensorStore *store) {
  Datum *datum = datum_new(context, DATUM_TENSOR, tensor->dtype, tensor->shape);
  if (!datum) return NULL;
  datum->tensor = *tensor;
  datum->tensor.shape.dims = datum->dims;
  datum->store = store_hold(store);
  return datum;
}

Datum *datum_with_copied_elements(Context *context, const Tensor *tensor) {
  TensorStore *store = store_new(context);
  Tensor copy = *tensor;
  Datum *datum = store && tensor_copy_elements(&store->arena, &copy)
                     ? datum_of_tensor(context, &copy, store)
                     : NULL;
  store_release(store);
  return datum;
}

Datum *datum_of_rotated(Context *context, const Tensor *tensor, int64_t distance) {
  TensorStore *store = store_new(context);
  Tensor rotated;
  char *data = store ? tensor_new(&store->arena, &rotated, tensor->dtype, tensor->shape) : NULL;
  size_t size = element_size(tensor->dtype);
  for (int64_t i = 0; data && i < tensor->count; i++)
    memcpy(data + (size_t)i * size, tensor_element(tensor, (i + distance) % tensor->count), size);
  Datum *datum = data ? datum_of_tensor(context, &rotated, store) : NULL;
  store_release(store);
  return datum;
}

Datum *datum_of_zeros(Context *context, DType dtype, Shape shape) {
  return datum_of_tensor(context, &(Tensor){dtype, shape, .count = shape_element_count(shape)},
                         NULL);
}

Datum *datum_of_ints(Context *context, DType dtype, Shape shape, const int64_t *values) {
  TensorStore *store = store_new(context);
  Tensor tensor;
  void *data = store ? tensor_new(&store->arena, &tensor, dtype, shape) : NULL;
  for (int64_t i = 0; data && i < tensor.count; i++) element_set_int(data, dtype, i, values[i]);
  Datum *datum = data ? datum_of_tensor(context, &tensor, store) : NULL;
  store_release(store);
  return datum;
}

void datum_convert(Context *context, Datum **datum, DType dtype) {
  Tensor tensor = (*datum)->tensor;
  if (tensor.dtype == dtype || dtype_class(dtype) != DTYPE_FLOATING) return;
  TensorStore *store = store_new(context);
  bool is_converted = store && tensor_convert(&store->arena, &tensor, dtype);
  datum_put(context, datum, is_converted ? datum_of_tensor(context, &tensor, store) : NULL);
  store_release(store);
}

Datum *datum_hold(Datum *datum) {
  if (datum) datum->holder_count++;
  return datum;
}

// NOLINTNEXTLINE(misc-no-recursion): an item has no items.
void datum_release(Context *context, Datum *datum) {
  if (!datum || --datum->holder_count) return;
  for (size_t i = 0; i < datum->items.count; i++) datum_release(context, datum->items.items[i]);
  vec_free(context, &datum->items);
  store_release(datum->store);
  mem_free(context, datum);
}

DType datum_dtype(const Datum *datum) {
  if (datum->kind == DATUM_LIST) return DT_VARIANT;
  if (datum->kind == DATUM_ARRAY) return value_dtype(node_output((Node *)datum->maker, 0));
  return datum->kind == DATUM_HANDLE ? DT_RESOURCE : datum->tensor.dtype;
}

bool shapes_are_compatible(Shape a, Shape b) {
  if (a.rank < 0 || b.rank < 0) return true;
  if (a.rank != b.rank) return false;
  for (int i = 0; i < a.rank; i++)
    if (a.dims[i] >= 0 && b.dims[i] >= 0 && a.dims[i] != b.dims[i]) return false;
  return true;
}
