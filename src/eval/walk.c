#include "eval/walk.h"

#include <float.h>
#include <math.h>

void walk_init(Walk *walk) {
  memset(walk, 0, offsetof(Walk, axes));
  walk->total = 1;
  walk->rank = 1;
  walk->axes[0] = (WalkAxis){.size = 1};
}

void walk_add_axis(Walk *walk, WalkAxis axis) {
  if (axis.size == 1 || walk->total == 0) return;
  if (__builtin_mul_overflow(walk->total, axis.size, &walk->total)) walk->total = 0;
  // An axis that carries on where the next one ends joins it, which makes the runs longer.
  WalkAxis *outer = &walk->axes[walk->rank - 1];
  bool joins = true;
  for (int i = 0; i < MAX_OPERANDS; i++)
    joins &= (uint64_t)outer->steps[i] == (uint64_t)axis.steps[i] * (uint64_t)axis.size;
  if (walk->total && (joins || outer->size == 1)) {
    axis.size *= outer->size;
    walk->rank--;
  }
  if (walk->total) walk->axes[walk->rank++] = axis;
}

void walk_broadcast(Walk *walk, const Tensor *output, const Tensor *operands, size_t count) {
  walk_init(walk);
  if (output->stored < output->count) return;
  for (int i = 0; i < output->shape.rank; i++) {
    WalkAxis axis = {.size = output->shape.dims[i]};
    for (size_t k = 0; k < count; k++) {
      Shape shape = operands[k].shape;
      int own = i - (output->shape.rank - shape.rank);
      if (own >= 0 && shape.dims[own] != 1)
        axis.steps[k] = extents_product(shape, own + 1, shape.rank);
    }
    walk_add_axis(walk, axis);
  }
}

static void move_along(Walk *walk, WalkAxis *axis, int64_t distance) {
  axis->position += distance;
  for (int i = 0; i < MAX_OPERANDS; i++) walk->operands[i].start += distance * axis->steps[i];
}

bool walk_next(Context *context, Walk *walk) {
  walk->at += walk->count;
  if (walk->at >= walk->total || !keep_going(context)) return false;
  WalkAxis *inner = &walk->axes[walk->rank - 1], *axis = inner;
  int64_t distance = walk->count;
  for (; axis->position + distance == axis->size; axis--, distance = 1)
    move_along(walk, axis, -axis->position);
  move_along(walk, axis, distance);

  int64_t left = inner->size - inner->position;
  walk->count = left < RUN_LENGTH ? left : RUN_LENGTH;
  for (int i = 0; i < MAX_OPERANDS; i++) walk->operands[i].step = inner->steps[i];
  return true;
}

void copy_elements(void *out, const Tensor *source, Stride from, int64_t count) {
  size_t size = element_size(source->dtype);
  bool is_dense = source->stored == source->count;
  const char *in = source->data;
  char *to = out;
  if (count == 0) return;
  if (is_dense && from.step == 1) {
    memcpy(to, in + (size_t)from.start * size, (size_t)count * size);
  } else if (is_dense && size == 4) {
    for (int64_t i = 0; i < count; i++)
      memcpy(to + 4 * i, in + 4 * (from.start + i * from.step), 4);
  } else {
    for (int64_t i = 0; i < count; i++, to += size)
      memcpy(to, tensor_element(source, from.start + i * from.step), size);
  }
}

bool add_walked_output(Call *call, const Tensor *source, Shape shape, Walk *walk) {
  if (source->stored <= 1) return add_view(call, source, shape);
  char *out = add_output(call, source->dtype, shape, false);
  size_t size = element_size(source->dtype);
  while (out && walk_next(call->context, walk))
    copy_elements(out + (size_t)walk->at * size, source, walk->operands[0], walk->count);
  return !failed(call->context);
}

void load_reals(double *out, const Tensor *source, Stride from, int64_t count) {
  if (source->dtype == DT_DOUBLE) {
    copy_elements(out, source, from, count);
  } else if (source->dtype == DT_FLOAT) {
    float floats[RUN_LENGTH];
    copy_elements(floats, source, from, count);
    for (int64_t i = 0; i < count; i++) out[i] = floats[i];
  } else {
    for (int64_t i = 0; i < count; i++) out[i] = tensor_double(source, from.start + i * from.step);
  }
}

void load_ints(int64_t *out, const Tensor *source, Stride from, int64_t count) {
  for (int64_t i = 0; i < count; i++) out[i] = tensor_int(source, from.start + i * from.step);
}

void store_reals(void *data, DType dtype, int64_t at, const double *values, int64_t count) {
  if (dtype == DT_FLOAT)
    for (int64_t i = 0; i < count; i++) ((float *)data)[at + i] = (float)values[i];
  else if (dtype == DT_DOUBLE)
    for (int64_t i = 0; i < count; i++) ((double *)data)[at + i] = values[i];
  else
    for (int64_t i = 0; i < count; i++) element_set_double(data, dtype, at + i, values[i]);
}

void store_ints(void *data, DType dtype, int64_t at, const int64_t *values, int64_t count) {
  for (int64_t i = 0; i < count; i++) element_set_int(data, dtype, at + i, values[i]);
}

void round_reals(double *values, DType dtype, int64_t count) {
  Run narrow;
  store_reals(&narrow, dtype, 0, values, count);
  Tensor stored = {.dtype = dtype, .count = count, .stored = count, .data = &narrow};
  load_reals(values, &stored, (Stride){0, 1}, count);
}

void flush_denormals(double *values, DType dtype, int64_t count) {
  // The narrow types compute as float, where half's denormals are ordinary numbers.
  double smallest = dtype == DT_DOUBLE ? DBL_MIN : FLT_MIN;
  for (int64_t i = 0; i < count; i++)
    if (fabs(values[i]) < smallest) values[i] = copysign(0, values[i]);
}
