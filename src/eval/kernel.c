#include "eval/kernel.h"

#include "base/quote.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { STEPS_PER_BYTE = 64, STEPS_BETWEEN_LOOKS = 1 << 20 };

bool run_kernel(Computation *computation, const Kernel *kernel, Arena *scratch) {
  Call call = {
      .computation = computation,
      .kernel = kernel,
      .context = scratch->context,
      .in = computation->inputs,
      .in_count = computation->input_count,
      .bytes_left = computation->byte_limit,
      .scratch = scratch,
  };
  Str op = computation->def->name;
  computation->refusal = REFUSAL_NONE;
  if (!kernel) return refuse_as(&call, REFUSAL_NO_KERNEL, "graft cannot compute %s", QUOTED(op));
  int64_t given = (int64_t)call.in_count, wanted = kernel->input_count;
  if (wanted < 0 ? given < -wanted : given != wanted)
    return refuse(&call, "%s cannot take %zu inputs", op.data, call.in_count);
  for (size_t i = 0; i < call.in_count; i++) {
    if (call.in[i].shape.rank > MOST_DIMS)
      return refuse_as(&call, REFUSAL_LIMIT, "an input has over %d dimensions", MOST_DIMS);
    call.stored_count += call.in[i].stored;
  }
  return expect_outputs(&call, 1) && kernel->run(&call) && !failed(call.context);
}

// ---- Refusals

static bool record_refusal(Call *call, Refusal refusal, const char *format, va_list arguments) {
  if (failed(call->context)) return false;
  char reason[512];
  vsnprintf(reason, sizeof reason, format, arguments);
  call->computation->refusal = refusal;
  return fail(call->context, STATUS_DECLINED, "%s", reason);
}

bool refuse(Call *call, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  record_refusal(call, REFUSAL_RAISES, format, arguments);
  va_end(arguments);
  return false;
}

bool refuse_as(Call *call, Refusal refusal, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  record_refusal(call, refusal, format, arguments);
  va_end(arguments);
  return false;
}

bool refuse_dtype(Call *call, DType dtype) {
  return refuse_as(call, REFUSAL_NO_KERNEL, "graft cannot compute %s for %s",
                   call->computation->def->name.data, dtype_name(dtype));
}

bool refuse_shapes(Call *call, Shape a, Shape b) {
  Buffer text = {.context = call->context};
  shape_print(&text, a);
  buffer_append(&text, STR(" and "));
  shape_print(&text, b);
  refuse(call, "the shapes %.*s do not fit together", (int)text.size, text.data);
  buffer_free(&text);
  return false;
}

bool refuse_index(Call *call, int64_t index, int64_t size) {
  return refuse(call, "the index %" PRId64 " is out of range for a size of %" PRId64, index, size);
}

static bool refuse_size(Call *call) {
  return refuse_as(call, REFUSAL_LIMIT, "the result is too large");
}

// ---- Checks

static double budget(const Call *call) {
  return (double)call->bytes_left + (double)call->stored_count;
}

bool afford(Call *call, int64_t steps) {
  return (steps >= 0 && (double)steps <= STEPS_PER_BYTE * budget(call)) ||
         refuse_as(call, REFUSAL_LIMIT, "it would take too long");
}

bool afford_elements(Call *call, int64_t count) {
  // Memory for more could not be addressed.
  const int64_t most = INT64_MAX / 64;
  if (count < 0 || count > most) return refuse_size(call);
  return (uint64_t)count <= call->bytes_left || (double)count <= budget(call) || refuse_size(call);
}

bool keep_working(Call *call, int64_t steps) {
  call->unwatched_steps += (uint64_t)steps;
  if (call->unwatched_steps < STEPS_BETWEEN_LOOKS) return keep_going(call->context);
  call->unwatched_steps = 0;
  return !failed(call->context) && check_interrupts(call->context);
}

bool same_dtypes(Call *call, const Tensor *tensors, size_t count) {
  for (size_t i = 1; i < count; i++)
    if (tensors[i].dtype != tensors[0].dtype)
      return refuse(call, "the types %s and %s differ", dtype_name(tensors[0].dtype),
                    dtype_name(tensors[i].dtype));
  return true;
}

bool require_real(Call *call, const Tensor *tensor) {
  return dtype_class(tensor->dtype) == DTYPE_FLOATING || refuse_dtype(call, tensor->dtype);
}

bool require_integer(Call *call, const Tensor *tensor) {
  return dtype_is_integer(tensor->dtype) ||
         refuse(call, "sizes and indexes must be integers, not %s", dtype_name(tensor->dtype));
}

bool require_number(Call *call, const Tensor *tensor) {
  return dtype_is_integer(tensor->dtype) || require_real(call, tensor);
}

static bool refuse_rank(Call *call, size_t input, const char *bound, int rank) {
  return refuse(call, "input %zu has rank %d, but must have %s%d", input + 1,
                call->in[input].shape.rank, bound, rank);
}

bool require_rank(Call *call, size_t input, int rank) {
  return call->in[input].shape.rank == rank || refuse_rank(call, input, "rank ", rank);
}

bool require_least_rank(Call *call, size_t input, int rank) {
  return call->in[input].shape.rank >= rank || refuse_rank(call, input, "at least rank ", rank);
}

bool require_shape(Call *call, const Tensor *tensor, Dims dims) {
  return shape_equal(tensor->shape, dims_as_shape(&dims)) ||
         refuse_shapes(call, dims_as_shape(&dims), tensor->shape);
}

// ---- Attributes

Attr call_attr(const Call *call, const char *name) {
  const Computation *computation = call->computation;
  Attr given = attrs_find(computation->attrs, computation->attr_count, str_from(name));
  const OpAttr *declared =
      attr_exists(given) ? NULL : op_def_attr(computation->def, str_from(name));
  return declared && declared->has_default ? attr_decode(declared->default_value) : given;
}

int64_t call_int(const Call *call, const char *name) {
  Attr attr = call_attr(call, name);
  return attr_is(attr, ATTR_INT) ? attr.integer : 0;
}

float call_real(const Call *call, const char *name) {
  Attr attr = call_attr(call, name);
  return attr_is(attr, ATTR_FLOAT) ? attr.real : 0;
}

bool call_flag(const Call *call, const char *name) {
  Attr attr = call_attr(call, name);
  return attr_is(attr, ATTR_BOOL) && attr.boolean;
}

Str call_string(const Call *call, const char *name) {
  Attr attr = call_attr(call, name);
  return attr_is(attr, ATTR_STRING) ? attr.bytes : STR("");
}

// ---- Small inputs

int64_t extents_product(Shape shape, int first, int end) {
  int64_t product = 1;
  for (int i = first; i < end; i++) product *= shape.dims[i];
  return product;
}

static bool require_scalar(Call *call, const Tensor *tensor) {
  return tensor->shape.rank == 0 || refuse_shapes(call, SHAPE_SCALAR, tensor->shape);
}

Tensor as_scalar(Tensor tensor) {
  if (tensor.count == 1) tensor.shape = SHAPE_SCALAR;
  return tensor;
}

bool read_int(Call *call, int64_t *number, const Tensor *tensor) {
  *number = tensor_int(tensor, 0);
  return require_integer(call, tensor) && require_scalar(call, tensor);
}

bool read_real(Call *call, double *number, const Tensor *tensor) {
  *number = tensor_double(tensor, 0);
  return require_number(call, tensor) && require_scalar(call, tensor);
}

bool read_ints(Call *call, Ints *ints, const Tensor *tensor) {
  ints->count = 0;
  if (!require_integer(call, tensor)) return false;
  if (tensor->count > MOST_INTS)
    return refuse_as(call, REFUSAL_LIMIT, "a list of axes or sizes has over %d entries", MOST_INTS);
  while (ints->count < tensor->count) ints_push(ints, tensor_int(tensor, ints->count));
  return true;
}

bool read_dims(Call *call, Dims *dims, const Tensor *tensor) {
  Ints sizes;
  *dims = SCALAR_DIMS;
  if (!read_ints(call, &sizes, tensor)) return false;
  if (tensor->shape.rank > 1) return refuse(call, "a shape must be a vector");
  for (int i = 0; i < sizes.count; i++) {
    if (sizes.at[i] < 0) return refuse(call, "%" PRId64 " is not a size", sizes.at[i]);
    *dims = dims_append(*dims, sizes.at[i]);
  }
  return dims_have_rank(*dims) ||
         refuse_as(call, REFUSAL_LIMIT, "a shape has over %d dimensions", MOST_DIMS);
}

bool normalize_axis(Call *call, int *axis, int64_t given, int rank) {
  *axis = 0;
  if (given < -rank || given >= rank)
    return refuse(call, "there is no axis %" PRId64 " among %d dimensions", given, rank);
  *axis = (int)(given < 0 ? given + rank : given);
  return true;
}

bool read_axis(Call *call, int *axis, const Tensor *tensor, int rank) {
  int64_t given;
  *axis = 0;
  return read_int(call, &given, tensor) && normalize_axis(call, axis, given, rank);
}

bool read_axis_set(Call *call, bool *is_listed, const Tensor *tensor, int rank) {
  Ints axes;
  memset(is_listed, 0, (size_t)rank);
  if (!read_ints(call, &axes, tensor)) return false;
  for (int i = 0, axis; i < axes.count; i++) {
    if (!normalize_axis(call, &axis, axes.at[i], rank)) return false;
    if (is_listed[axis]) return refuse(call, "axis %d is listed twice", axis);
    is_listed[axis] = true;
  }
  return true;
}

bool broadcast_with(Call *call, Dims *dims, Dims other) {
  return dims_broadcast(dims, other) ||
         refuse_shapes(call, dims_as_shape(dims), dims_as_shape(&other));
}

// ---- Outputs

bool expect_outputs(Call *call, int64_t count) {
  if (count < 1) return refuse(call, "it has no outputs");
  if (count > 1 && !afford(call, count - 1)) return false;
  Computation *computation = call->computation;
  computation->output_count = 0;
  computation->outputs = ARENA_NEW(computation->arena, Tensor, (size_t)count);
  return computation->outputs != NULL;
}

bool declare_tensor(Call *call, Arena *arena, Tensor *tensor, DType dtype, Dims dims) {
  int64_t count = shape_element_count(dims_as_shape(&dims));
  if (!dims_have_rank(dims))
    return refuse_as(call, REFUSAL_LIMIT, "the result has over %d dimensions", MOST_DIMS);
  if (count < 0) return refuse_size(call);
  if (element_size(dtype) == 0) return refuse_dtype(call, dtype);
  *tensor = (Tensor){.dtype = dtype, .count = count};
  return !failed(call->context) && shape_copy(arena, &tensor->shape, dims_as_shape(&dims));
}

static Tensor *next_output(Call *call, DType dtype, Dims dims) {
  Computation *computation = call->computation;
  Tensor *output = &computation->outputs[computation->output_count];
  if (!declare_tensor(call, computation->arena, output, dtype, dims)) return NULL;
  computation->output_count++;
  return output;
}

bool spend(Call *call, const Tensor *output) {
  size_t size = element_size(output->dtype);
  if ((uint64_t)output->stored > call->bytes_left / size) return refuse_size(call);
  call->bytes_left -= (size_t)output->stored * size;
  return true;
}

void *add_output(Call *call, DType dtype, Dims dims, bool is_uniform) {
  Tensor *output = next_output(call, dtype, dims);
  if (!output) return NULL;
  output->stored = is_uniform && output->count ? 1 : output->count;
  if (!spend(call, output)) return NULL;
  void *data = arena_alloc(call->computation->arena, (size_t)output->stored * element_size(dtype));
  output->data = data;
  return data;
}

bool add_view(Call *call, const Tensor *source, Dims dims) {
  Tensor *output = next_output(call, source->dtype, dims);
  if (!output) return false;
  output->stored = output->count ? source->stored : 0;
  output->data = source->data;
  return true;
}

bool is_spare(const Call *call, const Tensor *tensor) {
  unsigned spares = call->computation->spare_inputs;
  size_t holders = 0;
  for (size_t i = 0; i < call->in_count; i++, spares >>= 1)
    if (call->in[i].data == tensor->data && (holders++ || !(spares & 1))) return false;
  return holders == 1;
}
