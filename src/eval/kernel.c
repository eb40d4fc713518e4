#include "eval/kernel.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { STEPS_PER_BYTE = 64 };

bool refuse(Call *call, const char *format, ...) {
  char reason[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  return fail(call->context, STATUS_DECLINED, "%s", reason);
}

bool refuse_dtype(Call *call, DType dtype) {
  return refuse(call, "graft cannot compute %s for %s", call->computation->op.data,
                dtype_name(dtype));
}

bool refuse_shapes(Call *call, Shape a, Shape b) {
  Buffer text = {.context = call->context};
  shape_print(&text, a);
  buffer_append(&text, STR(" and "));
  shape_print(&text, b);
  if (!failed(call->context))
    refuse(call, "the shapes %.*s do not fit together", (int)text.size, text.data);
  buffer_free(&text);
  return false;
}

bool afford(Call *call, int64_t steps) {
  double bytes = (double)call->bytes_left;
  for (size_t i = 0; i < call->in_count; i++) bytes += (double)call->in[i].stored;
  return (double)steps <= STEPS_PER_BYTE * bytes || refuse(call, "it would take too long");
}

bool same_dtypes(Call *call, const Tensor *tensors, size_t count) {
  for (size_t i = 1; i < count; i++)
    if (tensors[i].dtype != tensors[0].dtype)
      return refuse(call, "the types %s and %s differ", dtype_name(tensors[0].dtype),
                    dtype_name(tensors[i].dtype));
  return true;
}

// ---- Shapes

Dims dims_of(Shape shape) {
  Dims dims = {.rank = shape.rank};
  for (int i = 0; i < shape.rank; i++) dims.dims[i] = shape.dims[i];
  return dims;
}

int64_t extents_product(Shape shape, int first, int end) {
  int64_t product = 1;
  for (int i = first; i < end; i++) product *= shape.dims[i];
  return product;
}

bool dims_insert(Call *call, Dims *dims, int at, int64_t size) {
  if (dims->rank == KERNEL_MAX_RANK)
    return refuse(call, "the result has over %d dimensions", KERNEL_MAX_RANK);
  for (int i = dims->rank++; i > at; i--) dims->dims[i] = dims->dims[i - 1];
  dims->dims[at] = size;
  return true;
}

void dims_remove(Dims *dims, int at) {
  dims->rank--;
  for (int i = at; i < dims->rank; i++) dims->dims[i] = dims->dims[i + 1];
}

bool dims_broadcast(Call *call, Dims *dims, Shape shape) {
  Dims wide = *dims;
  while (wide.rank < shape.rank) dims_insert(call, &wide, 0, 1);
  for (int i = 0; i < shape.rank; i++) {
    int64_t *size = &wide.dims[wide.rank - shape.rank + i];
    if (*size == 1) *size = shape.dims[i];
    if (shape.dims[i] != 1 && shape.dims[i] != *size)
      return refuse_shapes(call, dims_shape(dims), shape);
  }
  *dims = wide;
  return true;
}

// ---- Attributes and small inputs

Attr call_attr(const Call *call, const char *name) {
  const Computation *computation = call->computation;
  return attrs_find(computation->attrs, computation->attr_count, str_from(name));
}

int64_t call_int(const Call *call, const char *name) {
  Attr attr = call_attr(call, name);
  return attr_is(attr, ATTR_INT) ? attr.integer : 0;
}

bool call_flag(const Call *call, const char *name) {
  Attr attr = call_attr(call, name);
  return attr_is(attr, ATTR_BOOL) && attr.boolean;
}

DType call_dtype(const Call *call, const char *name, DType fallback) {
  Attr attr = call_attr(call, name);
  return attr_is(attr, ATTR_TYPE) ? attr.type : fallback;
}

bool read_ints(Call *call, Dims *ints, const Tensor *tensor) {
  *ints = (Dims){0};
  if (!dtype_is_integer(tensor->dtype) || tensor->shape.rank > 1 || tensor->count > KERNEL_MAX_RANK)
    return refuse(call, "%s wants a list of at most %d integers", call->computation->op.data,
                  KERNEL_MAX_RANK);
  for (; ints->rank < tensor->count; ints->rank++)
    ints->dims[ints->rank] = tensor_int(tensor, ints->rank);
  return true;
}

bool normalize_axis(Call *call, int *axis, int64_t given, int rank) {
  *axis = 0;
  if (given < -rank || given >= rank)
    return refuse(call, "there is no axis %" PRId64 " among %d dimensions", given, rank);
  *axis = (int)(given < 0 ? given + rank : given);
  return true;
}

bool read_axis(Call *call, int *axis, const Tensor *tensor, int rank) {
  *axis = 0;
  if (!dtype_is_integer(tensor->dtype) || tensor->count != 1)
    return refuse(call, "an axis must be one integer");
  return normalize_axis(call, axis, tensor_int(tensor, 0), rank);
}

bool read_axis_set(Call *call, bool *is_listed, const Tensor *tensor, int rank) {
  Dims axes;
  memset(is_listed, 0, (size_t)rank);
  if (!read_ints(call, &axes, tensor)) return false;
  for (int i = 0, axis; i < axes.rank; i++) {
    if (!normalize_axis(call, &axis, axes.dims[i], rank)) return false;
    if (is_listed[axis]) return refuse(call, "axis %d is listed twice", axis);
    is_listed[axis] = true;
  }
  return true;
}

// ---- Outputs

static bool spend(Call *call, int64_t count, size_t size) {
  if ((uint64_t)count > call->bytes_left / size) return refuse(call, "the result is too large");
  call->bytes_left -= (size_t)count * size;
  return true;
}

bool expect_outputs(Call *call, int64_t count) {
  if (count < 1) return refuse(call, "it has no outputs");
  if (!afford(call, count - 1)) return false;
  Computation *computation = call->computation;
  computation->output_count = 0;
  computation->outputs = ARENA_NEW(computation->arena, Tensor, (size_t)count);
  return computation->outputs != NULL;
}

static Tensor *next_output(Call *call, DType dtype, Shape shape) {
  Computation *computation = call->computation;
  Tensor *output = &computation->outputs[computation->output_count];
  *output = (Tensor){.dtype = dtype, .count = shape_element_count(shape)};
  if (output->count < 0) refuse(call, "the result's shape is negative or too large");
  if (element_size(dtype) == 0) refuse_dtype(call, dtype);
  if (failed(call->context) || !shape_copy(computation->arena, &output->shape, shape)) return NULL;
  computation->output_count++;
  return output;
}

void *add_output(Call *call, DType dtype, Shape shape, bool is_uniform) {
  Tensor *output = next_output(call, dtype, shape);
  if (!output) return NULL;
  output->stored = is_uniform && output->count ? 1 : output->count;
  if (!spend(call, output->stored, element_size(dtype))) return NULL;
  void *data = arena_alloc(call->computation->arena, (size_t)output->stored * element_size(dtype));
  output->data = data;
  return data;
}

bool add_view(Call *call, const Tensor *source, Shape shape) {
  Tensor *output = next_output(call, source->dtype, shape);
  if (!output) return false;
  output->stored = output->count ? source->stored : 0;
  output->data = source->data;
  return true;
}
