#include "graph/tensor.h"

#include "base/quote.h"
#include "graph/minifloat.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define LOAD(Type, address) (*(Type *)memcpy(&(Type){0}, address, sizeof(Type)))
#define STORE(Type, address, value) memcpy(address, &(Type){(Type)(value)}, sizeof(Type))

size_t element_size(DType dtype) {
  return dtype == DT_STRING ? sizeof(Str) : dtype_size(dtype);
}

void *tensor_new(Arena *arena, Tensor *tensor, DType dtype, Shape shape) {
  int64_t count = shape_element_count(shape);
  *tensor = (Tensor){.dtype = dtype};
  if (count < 0 || shape.rank > MAX_RANK) {
    fail(arena->context, STATUS_FAILED, "a tensor's shape is unknown or too large");
    return NULL;
  }
  if (element_size(dtype) == 0) {
    fail(arena->context, STATUS_FAILED, "a constant cannot have the type %s", dtype_name(dtype));
    return NULL;
  }
  void *data = arena_zeroed(arena, (size_t)count, element_size(dtype));
  if (!data || !shape_copy(arena, &tensor->shape, shape)) return NULL;
  tensor->count = tensor->stored = count;
  tensor->data = data;
  return data;
}

const void *tensor_element(const Tensor *tensor, int64_t index) {
  static const int64_t zero[2] = {0};
  if (tensor->stored == 0) return zero;
  if (index >= tensor->stored) index = tensor->stored - 1;
  return (const char *)tensor->data + (size_t)index * element_size(tensor->dtype);
}

// A complex number reads as its real part.
static double load_float(const void *at, DType dtype) {
  if (dtype == DT_FLOAT || dtype == DT_COMPLEX64) return LOAD(float, at);
  if (dtype == DT_DOUBLE || dtype == DT_COMPLEX128) return LOAD(double, at);
  return minifloat_to_double(dtype,
                             dtype_size(dtype) == 1 ? LOAD(uint8_t, at) : LOAD(uint16_t, at));
}

static int64_t load_int(const void *at, DType dtype) {
  if (dtype == DT_BOOL) return LOAD(uint8_t, at) != 0;
  if (dtype == DT_UINT4) return LOAD(uint8_t, at) & 15;
  if (dtype == DT_INT4) return ((LOAD(uint8_t, at) & 15) ^ 8) - 8;
  bool is_signed = dtype_class(dtype) == DTYPE_SIGNED;
  switch (dtype_size(dtype)) {
  case 1: return is_signed ? (int64_t)LOAD(int8_t, at) : LOAD(uint8_t, at);
  case 2: return is_signed ? (int64_t)LOAD(int16_t, at) : LOAD(uint16_t, at);
  case 4: return is_signed ? (int64_t)LOAD(int32_t, at) : LOAD(uint32_t, at);
  case 8: return LOAD(int64_t, at);
  default: return 0;
  }
}

// Towards zero. C leaves the conversion undefined out of range, so it saturates, and NaN gives 0.
static int64_t truncate_to_int(double value) {
  if (value >= 0x1p63) return INT64_MAX;
  if (value <= -0x1p63) return INT64_MIN;
  return isnan(value) ? 0 : (int64_t)value;
}

double tensor_double(const Tensor *tensor, int64_t index) {
  const void *at = tensor_element(tensor, index);
  if (dtype_has_fractions(tensor->dtype)) return load_float(at, tensor->dtype);
  if (tensor->dtype == DT_UINT64) return (double)LOAD(uint64_t, at);
  return (double)load_int(at, tensor->dtype);
}

int64_t tensor_int(const Tensor *tensor, int64_t index) {
  const void *at = tensor_element(tensor, index);
  return dtype_has_fractions(tensor->dtype) ? truncate_to_int(load_float(at, tensor->dtype))
                                            : load_int(at, tensor->dtype);
}

Str tensor_string(const Tensor *tensor, int64_t index) {
  if (tensor->dtype != DT_STRING) return STR("");
  Str text = LOAD(Str, tensor_element(tensor, index));
  return text.data ? text : STR("");
}

static void store_float(char *at, DType dtype, double value) {
  memset(at, 0, dtype_size(dtype));
  if (dtype == DT_FLOAT || dtype == DT_COMPLEX64)
    STORE(float, at, value);
  else if (dtype == DT_DOUBLE || dtype == DT_COMPLEX128)
    STORE(double, at, value);
  else if (dtype_size(dtype) == 2) // TensorFlow reaches half and bfloat16 by way of float.
    STORE(uint16_t, at, minifloat_from_double(dtype, (float)value));
  else
    STORE(uint8_t, at, minifloat_from_double(dtype, value));
}

void element_set_double(void *data, DType dtype, int64_t index, double value) {
  if (dtype_has_fractions(dtype))
    store_float((char *)data + (size_t)index * dtype_size(dtype), dtype, value);
  else if (dtype == DT_BOOL)
    element_set_int(data, dtype, index, value != 0);
  else if (dtype == DT_UINT64 && value >= 0x1p63)
    element_set_int(data, dtype, index, value >= 0x1p64 ? -1 : (int64_t)(uint64_t)value);
  else
    element_set_int(data, dtype, index, truncate_to_int(value));
}

void element_set_int(void *data, DType dtype, int64_t index, int64_t value) {
  char *at = (char *)data + (size_t)index * dtype_size(dtype);
  if (dtype_has_fractions(dtype)) {
    // Going through double would round a large integer twice.
    bool is_double = dtype == DT_DOUBLE || dtype == DT_COMPLEX128;
    store_float(at, dtype, is_double ? (double)value : (double)(float)value);
    return;
  }
  if (dtype == DT_BOOL) value = value != 0;
  if (dtype == DT_INT4 || dtype == DT_UINT4) value &= 15;
  memcpy(at, &value, dtype_size(dtype));
}

static bool elements_equal(const Tensor *a, int64_t i, const Tensor *b, int64_t j) {
  if (a->dtype == DT_STRING) return str_equal(tensor_string(a, i), tensor_string(b, j));
  return memcmp(tensor_element(a, i), tensor_element(b, j), dtype_size(a->dtype)) == 0;
}

bool tensor_equal(const Tensor *a, const Tensor *b) {
  if (a->dtype != b->dtype || !shape_equal(a->shape, b->shape)) return false;
  int64_t shorter = a->stored < b->stored ? a->stored : b->stored;
  int64_t longer = a->stored + (b->stored - shorter), done = 0;
  if (a->dtype != DT_STRING && shorter > 0) {
    if (memcmp(a->data, b->data, (size_t)shorter * dtype_size(a->dtype)) != 0) return false;
    done = shorter;
  }
  for (; done < longer; done++)
    if (!elements_equal(a, done, b, done)) return false;
  return true;
}

bool tensor_is_uniform(const Tensor *tensor) {
  for (int64_t i = 1; i < tensor->stored; i++)
    if (!elements_equal(tensor, 0, tensor, i)) return false;
  return true;
}

// The fewest digits that read back as the same element.
static void print_float(Buffer *out, DType dtype, double value) {
  if (isnan(value)) {
    buffer_append(out, STR("nan"));
    return;
  }
  char text[48], rounded[16];
  for (int digits = 1; digits <= 17; digits++) {
    snprintf(text, sizeof text, "%.*g", digits, value);
    store_float(rounded, dtype, strtod(text, NULL));
    bool is_needless_exponent = strchr(text, '+') && fabs(value) < 1e9;
    if (load_float(rounded, dtype) == value && !is_needless_exponent) break;
  }
  // Whatever else the text holds is the locale's decimal point.
  size_t head = strspn(text, "0123456789+-einf");
  buffer_append(out, (Str){text, head});
  if (text[head]) buffer_format(out, ".%s", text + head + strcspn(text + head, "0123456789"));
}

static void print_complex(Buffer *out, DType dtype, const char *at) {
  double imaginary = load_float(at + dtype_size(dtype) / 2, dtype);
  print_float(out, dtype, load_float(at, dtype));
  if (!signbit(imaginary) || isnan(imaginary)) buffer_push(out, '+');
  print_float(out, dtype, imaginary);
  buffer_push(out, 'j');
}

void tensor_print_element(Buffer *out, const Tensor *tensor, int64_t index) {
  switch (dtype_class(tensor->dtype)) {
  case DTYPE_FLOATING: print_float(out, tensor->dtype, tensor_double(tensor, index)); break;
  case DTYPE_COMPLEX: print_complex(out, tensor->dtype, tensor_element(tensor, index)); break;
  case DTYPE_SIGNED: buffer_format(out, "%" PRId64, tensor_int(tensor, index)); break;
  case DTYPE_UNSIGNED: buffer_format(out, "%" PRIu64, (uint64_t)tensor_int(tensor, index)); break;
  case DTYPE_BOOLEAN: buffer_format(out, "%s", tensor_int(tensor, index) ? "true" : "false"); break;
  case DTYPE_TEXT: buffer_format(out, "%s", QUOTED(tensor_string(tensor, index))); break;
  case DTYPE_OTHER: break;
  }
}

void tensor_print(Buffer *out, const Tensor *tensor, int64_t limit) {
  buffer_append(out, str_from(dtype_name(tensor->dtype)));
  shape_print(out, tensor->shape);
  buffer_append(out, STR(" {"));
  for (int64_t i = 0; i < tensor->count && i <= limit; i++) {
    if (i) buffer_append(out, STR(", "));
    if (i == limit)
      buffer_append(out, STR("..."));
    else
      tensor_print_element(out, tensor, i);
    if (!keep_going(out->context)) break;
  }
  buffer_push(out, '}');
}
