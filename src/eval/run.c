#include "eval/run.h"

#include <float.h>
#include <math.h>

// With a size that the compiler knows, each memcpy is one move.
#define COPY_STRIDED(size)                                                                         \
  for (int64_t i = 0; i < count; i++)                                                              \
  memcpy(to + i * to_step * (int64_t)(size), from + i * from_step * (int64_t)(size), size)

static void copy_strided(char *to, int64_t to_step, const char *from, int64_t from_step,
                         int64_t count, size_t size) {
  if (to_step == 1 && from_step == 1) {
    memcpy(to, from, (size_t)count * size);
    return;
  }
  switch (size) {
  case 1: COPY_STRIDED(1); break;
  case 2: COPY_STRIDED(2); break;
  case 4: COPY_STRIDED(4); break;
  case 8: COPY_STRIDED(8); break;
  default: COPY_STRIDED(size); break;
  }
}

static void move_elements(void *data, Stride to, const Tensor *source, Stride from, int64_t count) {
  if (count == 0) return;
  size_t size = element_size(source->dtype);
  char *out = (char *)data + (size_t)to.start * size;
  if (source->stored <= 1) from.step = 0;
  if (source->stored == source->count || from.step == 0) {
    copy_strided(out, to.step, tensor_element(source, from.start), from.step, count, size);
    return;
  }
  for (int64_t i = 0; i < count; i++)
    memcpy(out + i * to.step * (int64_t)size, tensor_element(source, from.start + i * from.step),
           size);
}

void copy_elements(void *out, const Tensor *source, Stride from, int64_t count) {
  move_elements(out, (Stride){0, 1}, source, from, count);
}

void scatter_elements(void *data, Stride to, const Tensor *source, int64_t first, int64_t count) {
  move_elements(data, to, source, (Stride){first, 1}, count);
}

const float *load_floats(Run *run, const Tensor *source, Stride from, int64_t count) {
  if (from.step == 1 && source->stored == source->count &&
      (uintptr_t)source->data % sizeof(float) == 0)
    return (const float *)source->data + from.start;
  copy_elements(run->floats, source, from, count);
  return run->floats;
}

void load_reals(double *out, const Tensor *source, Stride from, int64_t count) {
  if (source->dtype == DT_DOUBLE) {
    copy_elements(out, source, from, count);
  } else if (source->dtype == DT_FLOAT) {
    Run run;
    const float *floats = load_floats(&run, source, from, count);
    VECTORIZED
    for (int64_t i = 0; i < count; i++) out[i] = floats[i];
  } else {
    for (int64_t i = 0; i < count; i++) out[i] = tensor_double(source, from.start + i * from.step);
  }
}

void load_ints(int64_t *out, const Tensor *source, Stride from, int64_t count) {
  for (int64_t i = 0; i < count; i++) out[i] = tensor_int(source, from.start + i * from.step);
}

void store_reals(void *data, DType dtype, int64_t at, const double *values, int64_t count) {
  if (dtype == DT_FLOAT) {
    VECTORIZED
    for (int64_t i = 0; i < count; i++) ((float *)data)[at + i] = (float)values[i];
  } else if (dtype == DT_DOUBLE) {
    memcpy((double *)data + at, values, (size_t)count * sizeof *values);
  } else {
    for (int64_t i = 0; i < count; i++) element_set_double(data, dtype, at + i, values[i]);
  }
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

double round_real(double value, DType dtype) {
  round_reals(&value, dtype, 1);
  return value;
}

double largest_finite(DType dtype) {
  switch (dtype) {
  case DT_HALF: return 0x1.FFCp15;
  case DT_BFLOAT16: return 0x1.FEp127;
  case DT_FLOAT: return FLT_MAX;
  default: return DBL_MAX;
  }
}

void flush_denormals(double *values, DType dtype, int64_t count) {
  // The narrow types compute as float, where half's denormals are ordinary numbers.
  double smallest = dtype == DT_DOUBLE ? DBL_MIN : FLT_MIN;
  VECTORIZED
  for (int64_t i = 0; i < count; i++)
    values[i] = fabs(values[i]) < smallest ? copysign(0, values[i]) : values[i];
}
