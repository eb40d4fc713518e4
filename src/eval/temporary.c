#include "eval/temporary.h"

#include "ops/integers.h"

DType working_dtype(DType dtype) {
  if (dtype == DT_DOUBLE || dtype == DT_UINT64) return dtype;
  return dtype_class(dtype) == DTYPE_FLOATING ? DT_FLOAT : DT_INT64;
}

void *new_array(Call *call, int64_t count, size_t item_size) {
  if (failed(call->context) || !afford_elements(call, count)) return NULL;
  return arena_alloc(call->scratch, (size_t)count * item_size);
}

void *new_temporary(Call *call, Tensor *tensor, DType dtype, Dims dims) {
  if (!declare_tensor(call, call->scratch, tensor, dtype, dims)) return NULL;
  void *data = new_array(call, tensor->count, element_size(dtype));
  tensor->stored = tensor->count;
  tensor->data = data;
  return data;
}

void *new_zeros(Call *call, Tensor *tensor, DType dtype, Dims dims) {
  void *data = new_temporary(call, tensor, dtype, dims);
  return data ? memset(data, 0, (size_t)tensor->count * element_size(dtype)) : NULL;
}

void *new_filled(Call *call, Tensor *tensor, DType dtype, Dims dims, double value) {
  int64_t element;
  Tensor filler = {working_dtype(dtype), .count = 1, .stored = 1, .data = &element};
  element_set_double(&element, filler.dtype, 0, value);
  if (dtype_is_integer(dtype) && value <= -0x1p63) element = integer_lowest(dtype);
  if (dtype_is_integer(dtype) && value >= 0x1p64) element = integer_highest(dtype);
  void *data = new_temporary(call, tensor, filler.dtype, dims);
  if (data) copy_elements(data, &filler, (Stride){0, 0}, tensor->count);
  return data;
}

static bool is_input(const Call *call, const Tensor *tensor) {
  for (size_t i = 0; i < call->in_count; i++)
    if (call->in[i].data == tensor->data) return true;
  return false;
}

static bool may_overwrite(const Call *call, const Tensor *tensor) {
  return tensor->data && (!is_input(call, tensor) || is_spare(call, tensor));
}

static void convert_run(void *out, DType dtype, const Tensor *source, const Walk *walk) {
  Run run;
  Stride from = {walk->at, 1};
  if (source->dtype == dtype) {
    copy_elements(element_at(out, dtype, walk->at), source, from, walk->count);
  } else if (dtype_has_fractions(source->dtype) || dtype_has_fractions(dtype)) {
    load_reals(run.reals, source, from, walk->count);
    store_reals(out, dtype, walk->at, run.reals, walk->count);
  } else {
    load_ints(run.ints, source, from, walk->count);
    store_ints(out, dtype, walk->at, run.ints, walk->count);
  }
}

static void *copy_as(Call *call, Tensor *tensor, DType dtype) {
  Tensor source = *tensor;
  if (source.dtype != dtype && source.dtype != DT_BOOL && !require_number(call, &source))
    return NULL;
  void *out = new_temporary(call, tensor, dtype, dims_of(&source));
  Walk walk;
  walk_init(&walk);
  walk_add_axis(&walk, (WalkAxis){.size = source.count});
  while (out && walk_next(call->context, &walk)) convert_run(out, dtype, &source, &walk);
  return failed(call->context) ? NULL : out;
}

const void *convert(Call *call, Tensor *tensor, DType dtype) {
  if (failed(call->context)) return NULL;
  bool is_ready = tensor->dtype == dtype && tensor->data && is_dense(tensor);
  return is_ready ? tensor->data : copy_as(call, tensor, dtype);
}

void *convert_to_copy(Call *call, Tensor *tensor, DType dtype) {
  if (!convert(call, tensor, dtype)) return NULL;
  return may_overwrite(call, tensor) ? (void *)tensor->data : copy_as(call, tensor, dtype);
}

bool reshape(Call *call, Tensor *tensor, Dims dims) {
  Tensor source = *tensor;
  if (!declare_tensor(call, call->scratch, tensor, source.dtype, dims)) return false;
  tensor->stored = tensor->count ? source.stored : 0;
  tensor->data = source.data;
  return true;
}

bool rearrange(Call *call, Tensor *tensor, Dims dims, Walk *walk) {
  Tensor source = *tensor;
  bool keeps_order = walk->rank == 1 && walk->total == source.count && walk->axes[0].steps[0] == 1;
  if (source.stored <= 1 || keeps_order) return reshape(call, tensor, dims);
  char *out = new_temporary(call, tensor, source.dtype, dims);
  size_t size = element_size(source.dtype);
  while (out && walk_next(call->context, walk))
    copy_elements(out + (size_t)walk->at * size, &source, walk->operands[0], walk->count);
  return !failed(call->context);
}

bool permute(Call *call, Tensor *tensor, const int64_t *order) {
  Dims dims = dims_of(tensor);
  Walk walk;
  walk_init(&walk);
  for (int i = 0; i < dims.rank; i++) {
    dims.at[i] = tensor->shape.dims[order[i]];
    walk_add_axis(&walk,
                  (WalkAxis){dims.at[i], .steps = {axis_step(tensor->shape, (int)order[i])}});
  }
  return rearrange(call, tensor, dims, &walk);
}

bool move_axis(Call *call, Tensor *tensor, int from, int to) {
  int64_t order[MOST_DIMS] = {0};
  for (int i = 0, next = 0; i < tensor->shape.rank; i++) {
    next += i != to && next == from;
    order[i] = i == to ? from : next++;
  }
  return from == to ? !failed(call->context) : permute(call, tensor, order);
}

bool broadcast(Call *call, Tensor *tensor, Dims dims) {
  Walk walk;
  walk_broadcast(&walk, &(Tensor){.shape = dims_as_shape(&dims)}, tensor, 1);
  return rearrange(call, tensor, dims, &walk);
}

bool crop(Call *call, Tensor *tensor, const AxisRange *ranges) {
  Dims dims = dims_of(tensor);
  Walk walk;
  walk_init(&walk);
  for (int i = 0; i < dims.rank; i++) {
    int64_t step = axis_step(tensor->shape, i), count = dims.at[i] = ranges[i].count;
    if (count > 0) walk.operands[0].start += ranges[i].first * step;
    walk_add_axis(&walk, (WalkAxis){count, .steps = {count > 1 ? ranges[i].step * step : 0}});
  }
  return rearrange(call, tensor, dims, &walk);
}

bool pad(Call *call, Tensor *tensor, const int64_t *paddings, const Tensor *filler) {
  Tensor source = *tensor;
  Dims dims = dims_of(tensor);
  for (int i = 0; i < 2 * dims.rank; i++) {
    if (paddings[i] < 0) return refuse(call, "a padding is negative");
    dims.at[i / 2] = dim_add(dims.at[i / 2], paddings[i]);
  }
  if (dims_product(dims) == source.count) return reshape(call, tensor, dims);
  void *out = new_temporary(call, tensor, source.dtype, dims);
  if (!out) return false;
  copy_elements(out, filler, (Stride){0, 0}, tensor->count);

  // This walk is over the source, and its operand is the result.
  Walk walk;
  walk_init(&walk);
  for (int i = 0; i < dims.rank; i++) {
    int64_t step = axis_step(tensor->shape, i);
    if (source.count) walk.operands[0].start += paddings[2 * i] * step;
    walk_add_axis(&walk, (WalkAxis){source.shape.dims[i], .steps = {step}});
  }
  while (walk_next(call->context, &walk))
    scatter_elements(out, walk.operands[0], &source, walk.at, walk.count);
  return !failed(call->context);
}

bool take(Call *call, Tensor *tensor, int axis, const int64_t *positions, int64_t count) {
  Tensor source = *tensor;
  Dims dims = dims_splice(dims_of(tensor), axis, 1, DIMS(count));
  void *out = new_temporary(call, tensor, source.dtype, dims);
  int64_t inner = axis_step(source.shape, axis), size = source.shape.dims[axis];
  for (int64_t i = 0; out && i * inner < tensor->count && keep_going(call->context); i++)
    copy_elements(element_at(out, source.dtype, i * inner), &source,
                  (Stride){(i / count * size + positions[i % count]) * inner, 1}, inner);
  return !failed(call->context);
}

bool apply_kernel(Call *call, Tensor *tensor, const Kernel *kernel, const Tensor *operand) {
  if (failed(call->context)) return false;
  Computation step = *call->computation;
  step.arena = call->scratch;
  step.inputs = (Tensor[]){*tensor, operand ? *operand : *tensor};
  step.input_count = operand ? 2 : 1;
  step.spare_inputs = may_overwrite(call, tensor);
  if (run_kernel(&step, kernel, call->scratch)) *tensor = step.outputs[0];
  call->computation->refusal = step.refusal;
  return !failed(call->context);
}

bool add_result(Call *call, Tensor tensor, DType dtype) {
  if (tensor.dtype != dtype) convert(call, &tensor, dtype);
  if (failed(call->context) || !add_view(call, &tensor, dims_of(&tensor))) return false;
  Tensor *output = last_output(call);
  Arena *arena = call->computation->arena;
  if (is_input(call, output)) return true;
  if (!spend(call, output)) return false;
  size_t size = (size_t)output->stored * element_size(dtype);
  if (arena == call->scratch || arena_move(arena, call->scratch, output->data, size)) return true;
  void *copy = arena_alloc(arena, size);
  if (copy) copy_elements(copy, &tensor, (Stride){0, 1}, output->stored);
  output->data = copy;
  return copy != NULL;
}
