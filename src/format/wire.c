#include "format/wire.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "fixed-size values are copied as is");

bool wire_read_varint(Str *rest, uint64_t *value) {
  uint64_t result = 0;
  for (size_t i = 0; i < rest->size && i < WIRE_MAX_VARINT_SIZE; i++) {
    uint8_t byte = (uint8_t)rest->data[i];
    result |= (uint64_t)(byte & 0x7F) << (7 * i);
    if (byte < 0x80) {
      *rest = str_drop(*rest, i + 1);
      *value = result;
      return true;
    }
  }
  return false;
}

static bool read_number(Str *rest, WireType type, uint64_t *value) {
  if (type == WIRE_VARINT) return wire_read_varint(rest, value);
  size_t size = type == WIRE_FIXED32 ? 4 : 8;
  if (rest->size < size) return false;
  *value = 0;
  memcpy(value, rest->data, size);
  *rest = str_drop(*rest, size);
  return true;
}

// Reads a tag and its payload. The start and the end of a group each count as a field here.
static bool read_flat_field(Str *rest, WireField *field) {
  uint64_t tag;
  if (!wire_read_varint(rest, &tag) || tag < 8 || tag > UINT32_MAX) return false;
  *field = (WireField){.tag = (uint32_t)tag};
  switch (wire_type(field->tag)) {
  case WIRE_VARINT:
  case WIRE_FIXED32:
  case WIRE_FIXED64: return read_number(rest, wire_type(field->tag), &field->value);
  case WIRE_GROUP_START:
  case WIRE_GROUP_END: return true;
  case WIRE_BYTES:
    if (!wire_read_varint(rest, &field->value) || field->value > rest->size) return false;
    field->bytes = str_take(*rest, field->value);
    *rest = str_drop(*rest, field->value);
    return true;
  }
  return false;
}

static bool read_group(Str *rest, WireField *group) {
  uint32_t open[WIRE_MAX_DEPTH] = {wire_number(group->tag)};
  const Str start = *rest;
  for (size_t depth = 1; depth > 0;) {
    group->bytes = str_take(start, start.size - rest->size);
    WireField inner;
    if (!read_flat_field(rest, &inner)) return false;
    if (wire_type(inner.tag) == WIRE_GROUP_START) {
      if (depth == WIRE_MAX_DEPTH) return false;
      open[depth++] = wire_number(inner.tag);
    } else if (wire_type(inner.tag) == WIRE_GROUP_END && open[--depth] != wire_number(inner.tag)) {
      return false;
    }
  }
  return true;
}

// Most nodes of a real graph, and many of their attributes, have a size of two bytes.
static bool take_medium_field(Str *rest, WireField *field) {
  const uint8_t *head = (const uint8_t *)rest->data;
  if (rest->size < 3 || head[0] < 8 || (head[0] & 0x87) != WIRE_BYTES || head[1] < 0x80 ||
      head[2] >= 0x80)
    return false;
  size_t size = (size_t)head[2] << 7 | (head[1] & 0x7F);
  if (size > rest->size - 3) return false;
  *field = (WireField){head[0], size, {rest->data + 3, size}, {rest->data, size + 3}};
  *rest = str_drop(*rest, size + 3);
  return true;
}

bool wire_next_of_any_size(Str *rest, WireField *field) {
  if (take_medium_field(rest, field)) return true;
  Str after = *rest;
  if (!read_flat_field(&after, field) || wire_type(field->tag) == WIRE_GROUP_END) return false;
  if (wire_type(field->tag) == WIRE_GROUP_START && !read_group(&after, field)) return false;
  field->whole = str_take(*rest, rest->size - after.size);
  *rest = after;
  return true;
}

bool wire_next_bytes(Str *rest, uint32_t tag, Str *bytes) {
  for (WireField field; wire_next(rest, &field);) {
    if (field.tag != tag) continue;
    *bytes = field.bytes;
    return true;
  }
  return false;
}

Str wire_get_bytes(Str message, uint32_t tag) {
  Str last = {0};
  for (WireField field; wire_next(&message, &field);)
    if (field.tag == tag) last = field.bytes;
  return last;
}

uint64_t wire_get_value(Str message, uint32_t tag) {
  uint64_t last = 0;
  for (WireField field; wire_next(&message, &field);)
    if (field.tag == tag) last = field.value;
  return last;
}

bool wire_next_number(WireNumbers *numbers, uint64_t *value) {
  while (numbers->packed.size == 0) {
    WireField field;
    if (!wire_next(&numbers->rest, &field)) return false;
    if (field.tag == numbers->tag) {
      *value = field.value;
      return true;
    }
    if (field.tag == BYTES_TAG(wire_number(numbers->tag))) numbers->packed = field.bytes;
  }
  return read_number(&numbers->packed, wire_type(numbers->tag), value);
}

void wire_put_varint(Buffer *out, uint64_t value) {
  if (buffer_reserve(out, WIRE_MAX_VARINT_SIZE))
    out->size += wire_encode_varint(out->data + out->size, value);
}

void wire_put_value(Buffer *out, uint32_t tag, uint64_t value) {
  wire_put_varint(out, tag);
  if (wire_type(tag) == WIRE_VARINT)
    wire_put_varint(out, value);
  else
    buffer_append(out, (Str){(const char *)&value, wire_type(tag) == WIRE_FIXED32 ? 4 : 8});
}

void wire_put_header(Buffer *out, uint32_t tag, size_t size) {
  if (buffer_reserve(out, WIRE_MAX_HEADER_SIZE))
    out->size += wire_encode_header(out->data + out->size, tag, size);
}

void wire_put_bytes(Buffer *out, uint32_t tag, Str bytes) {
  if (!buffer_reserve(out, WIRE_MAX_HEADER_SIZE + bytes.size)) return;
  size_t start = out->size + wire_encode_header(out->data + out->size, tag, bytes.size);
  out->size = start + bytes.size;
  if (bytes.size) memcpy(out->data + start, bytes.data, bytes.size);
}

size_t wire_begin(Buffer *out, uint32_t tag) {
  wire_put_header(out, tag, 0);
  return out->size;
}

void wire_end(Buffer *out, size_t start) {
  size_t size = out->size - start, shift = wire_varint_size(size) - 1;
  if (failed(out->context) || !buffer_reserve(out, shift)) return;
  if (shift) memmove(out->data + start + shift, out->data + start, size);
  wire_encode_varint(out->data + start - 1, size);
  out->size += shift;
}

RopeField rope_begin_field(Rope *rope, uint32_t tag) {
  return (RopeField){tag, rope_gap(rope), rope->size};
}

void rope_end_field(Rope *rope, RopeField field) {
  char header[WIRE_MAX_HEADER_SIZE];
  size_t size = wire_encode_header(header, field.tag, rope->size - field.size_before);
  rope_fill(rope, field.gap, (Str){header, size});
}
