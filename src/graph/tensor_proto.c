// Tensors to and from TensorProto.
#include "format/fields.h"
#include "graph/tensor.h"

#include <inttypes.h>

// The field that lists a dtype's values when tensor_content does not hold them.
static uint32_t value_tag(DType dtype) {
  switch (dtype) {
  case DT_FLOAT: return TENSOR_PROTO_FLOAT_VAL;
  case DT_DOUBLE: return TENSOR_PROTO_DOUBLE_VAL;
  case DT_STRING: return TENSOR_PROTO_STRING_VAL;
  case DT_COMPLEX64: return TENSOR_PROTO_SCOMPLEX_VAL;
  case DT_COMPLEX128: return TENSOR_PROTO_DCOMPLEX_VAL;
  case DT_INT64: return TENSOR_PROTO_INT64_VAL;
  case DT_BOOL: return TENSOR_PROTO_BOOL_VAL;
  case DT_HALF:
  case DT_BFLOAT16: return TENSOR_PROTO_HALF_VAL;
  case DT_UINT32: return TENSOR_PROTO_UINT32_VAL;
  case DT_UINT64: return TENSOR_PROTO_UINT64_VAL;
  default:
    return dtype_class(dtype) == DTYPE_FLOATING ? TENSOR_PROTO_FLOAT8_VAL : TENSOR_PROTO_INT_VAL;
  }
}

// ---- Decoding

// As in TensorFlow, values beyond what the shape asks for are ignored.
static void set_values(Tensor *tensor, const void *data, size_t count) {
  tensor->data = data;
  tensor->stored = (int64_t)count < tensor->count ? (int64_t)count : tensor->count;
}

// All the lengths as varints, then all the bytes.
static bool decode_string_content(Arena *arena, Tensor *tensor, Str content) {
  bool is_sound = (uint64_t)tensor->count <= content.size;
  Str *strings = ARENA_NEW(arena, Str, is_sound ? (size_t)tensor->count : 0);
  if (!strings) return false;
  for (int64_t i = 0; is_sound && i < tensor->count; i++) {
    uint64_t size = 0;
    is_sound = wire_read_varint(&content, &size);
    strings[i].size = size;
  }
  for (int64_t i = 0; is_sound && i < tensor->count; i++) {
    is_sound = strings[i].size <= content.size;
    strings[i].data = content.data;
    if (is_sound) content = str_drop(content, strings[i].size);
  }
  if (!is_sound || content.size)
    return fail(arena->context, STATUS_BAD_INPUT,
                "a tensor's content does not hold the %" PRId64 " strings of its shape",
                tensor->count);
  set_values(tensor, strings, (size_t)tensor->count);
  return true;
}

static bool decode_content(Arena *arena, Tensor *tensor, Str content) {
  if (tensor->dtype == DT_STRING) return decode_string_content(arena, tensor, content);
  size_t size = dtype_size(tensor->dtype);
  if (content.size % size != 0 || content.size / size != (uint64_t)tensor->count)
    return fail(arena->context, STATUS_BAD_INPUT,
                "a tensor of %" PRId64 " %s elements has %zu bytes of content", tensor->count,
                dtype_name(tensor->dtype), content.size);
  set_values(tensor, content.data, content.size / size);
  return true;
}

static bool decode_strings(Arena *arena, Tensor *tensor, Str message) {
  size_t count = 0;
  for (Str rest = message, text; wire_next_bytes(&rest, TENSOR_PROTO_STRING_VAL, &text);) count++;
  Str *strings = ARENA_NEW(arena, Str, count);
  if (!strings) return false;
  for (size_t i = 0; i < count; i++)
    wire_next_bytes(&message, TENSOR_PROTO_STRING_VAL, &strings[i]);
  set_values(tensor, strings, count);
  return true;
}

// Floats in one packed field lie just as tensor_content would hold them.
static bool borrow_packed_floats(Tensor *tensor, Str message, uint32_t tag) {
  Str packed = {0};
  for (WireField field; wire_next(&message, &field);) {
    if (wire_number(field.tag) != wire_number(tag)) continue;
    if (packed.data || wire_type(field.tag) != WIRE_BYTES) return false;
    packed = field.bytes;
  }
  set_values(tensor, packed.data, packed.size / dtype_size(tensor->dtype));
  return true;
}

static bool decode_numbers(Arena *arena, Tensor *tensor, Str message, uint32_t tag) {
  DType dtype = tensor->dtype;
  size_t parts = dtype_class(dtype) == DTYPE_COMPLEX ? 2 : 1, count = 0;
  size_t size = dtype_size(dtype) / parts;
  uint64_t value;
  WireNumbers numbers = {.rest = message, .tag = tag};
  for (WireNumbers ahead = numbers; wire_next_number(&ahead, &value);) count++;
  char *data = arena_alloc(arena, count * size);
  if (!data) return false;
  for (size_t i = 0; wire_next_number(&numbers, &value); i++) {
    if (tag == TENSOR_PROTO_INT_VAL || tag == TENSOR_PROTO_BOOL_VAL)
      element_set_int(data, dtype, (int64_t)i, (int64_t)value);
    else
      memcpy(data + i * size, &value, size);
  }
  set_values(tensor, data, count / parts);
  return true;
}

static bool decode_values(Arena *arena, Tensor *tensor, Str message) {
  uint32_t tag = value_tag(tensor->dtype);
  if (tag == TENSOR_PROTO_STRING_VAL) return decode_strings(arena, tensor, message);
  if (tag == TENSOR_PROTO_FLOAT8_VAL) {
    Str bytes = wire_get_bytes(message, tag);
    set_values(tensor, bytes.data, bytes.size);
    return true;
  }
  if (wire_type(tag) != WIRE_VARINT && borrow_packed_floats(tensor, message, tag)) return true;
  return decode_numbers(arena, tensor, message, tag);
}

// A submessage that occurs several times stands for all of them joined.
static bool decode_split_shape(Arena *arena, Shape *shape, Str message) {
  Buffer joined = {.context = arena->context};
  for (Str part; wire_next_bytes(&message, TENSOR_PROTO_TENSOR_SHAPE, &part);)
    buffer_append(&joined, part);
  bool ok = !failed(arena->context) && shape_decode(arena, shape, buffer_str(&joined));
  buffer_free(&joined);
  return ok;
}

bool tensor_decode(Arena *arena, Tensor *tensor, EncodedTensor encoded) {
  Context *context = arena->context;
  Str rest = encoded.header, shape = {0}, content = {0};
  size_t shape_parts = 0;
  uint64_t dtype = DT_INVALID;
  *tensor = (Tensor){0};
  for (WireField field; wire_next(&rest, &field);) {
    if (field.tag == TENSOR_PROTO_DTYPE) dtype = field.value;
    if (field.tag == TENSOR_PROTO_TENSOR_CONTENT) content = field.bytes;
    if (field.tag == TENSOR_PROTO_TENSOR_SHAPE && shape_parts++ == 0) shape = field.bytes;
  }
  if (encoded.content.data) content = encoded.content;
  if (rest.size) return fail(context, STATUS_BAD_INPUT, "a tensor is damaged");
  if (dtype >= DT_COUNT || element_size((DType)dtype) == 0)
    return fail(context, STATUS_BAD_INPUT, "the values of a tensor of type %s cannot be read",
                dtype_name(dtype > UINT8_MAX ? DT_COUNT : (DType)dtype));
  tensor->dtype = (DType)dtype;

  if (!(shape_parts > 1 ? decode_split_shape(arena, &tensor->shape, encoded.header)
                        : shape_decode(arena, &tensor->shape, shape)))
    return false;
  int64_t count = shape_element_count(tensor->shape);
  if (count < 0) return fail(context, STATUS_BAD_INPUT, "a tensor's shape is unknown or too large");
  tensor->count = count;
  if (count == 0) return true;
  return content.size ? decode_content(arena, tensor, content)
                      : decode_values(arena, tensor, encoded.header);
}

bool tensor_decode_int32(EncodedTensor encoded, int64_t *value) {
  static const char HEAD[] = {TENSOR_PROTO_DTYPE, DT_INT32, TENSOR_PROTO_TENSOR_SHAPE, 0};
  Str rest = encoded.header;
  if (encoded.content.data || !str_starts_with(rest, (Str){HEAD, sizeof HEAD})) return false;
  rest = str_drop(rest, sizeof HEAD);
  WireField packed;
  uint64_t number;
  if (!wire_next(&rest, &packed) || rest.size ||
      packed.tag != BYTES_TAG(wire_number(TENSOR_PROTO_INT_VAL)) ||
      !wire_read_varint(&packed.bytes, &number) || packed.bytes.size)
    return false;
  *value = (int32_t)(uint32_t)number;
  return true;
}

// ---- Encoding

static Str stored_bytes(const Tensor *tensor) {
  return (Str){tensor->data, (size_t)tensor->stored * dtype_size(tensor->dtype)};
}

static void put_values(Buffer *out, const Tensor *tensor) {
  uint32_t tag = value_tag(tensor->dtype), packed_tag = BYTES_TAG(wire_number(tag));
  if (tag == TENSOR_PROTO_STRING_VAL) {
    for (int64_t i = 0; i < tensor->stored; i++) wire_put_bytes(out, tag, tensor_string(tensor, i));
  } else if (wire_type(tag) != WIRE_VARINT) {
    wire_put_bytes(out, packed_tag, stored_bytes(tensor));
  } else {
    Tensor integers = *tensor;
    if (tag == TENSOR_PROTO_HALF_VAL) integers.dtype = DT_UINT16;
    size_t start = wire_begin(out, packed_tag);
    for (int64_t i = 0; i < tensor->stored; i++)
      wire_put_varint(out, (uint64_t)tensor_int(&integers, i));
    wire_end(out, start);
  }
}

EncodedTensor tensor_encode(Arena *arena, const Tensor *tensor) {
  EncodedTensor encoded = {0};
  Buffer header = {.context = arena->context};
  wire_put_value(&header, TENSOR_PROTO_DTYPE, tensor->dtype);
  wire_put_bytes(&header, TENSOR_PROTO_TENSOR_SHAPE, shape_encode(arena, tensor->shape));
  // Some readers look for a single value only in its typed field, where TensorFlow puts it.
  if (tensor->stored == tensor->count && tensor->count > 1 && tensor->dtype != DT_STRING)
    encoded.content = stored_bytes(tensor);
  else if (tensor->stored > 0)
    put_values(&header, tensor);
  if (!failed(arena->context)) encoded.header = arena_copy(arena, buffer_str(&header));
  buffer_free(&header);
  return encoded;
}
