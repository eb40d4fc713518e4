// Protobuf's wire format, a field at a time. Reading copies nothing and is safe on any bytes.
#pragma once

#include "base/buffer.h"
#include "base/rope.h"

enum {
  WIRE_MAX_DEPTH = 100,      // TensorFlow refuses deeper messages,
  WIRE_MAX_SIZE = INT32_MAX, // and larger ones.
  WIRE_MAX_VARINT_SIZE = 10,
  WIRE_MAX_HEADER_SIZE = 2 * WIRE_MAX_VARINT_SIZE,
};

typedef enum {
  WIRE_VARINT = 0,
  WIRE_FIXED64 = 1,
  WIRE_BYTES = 2,
  WIRE_GROUP_START = 3,
  WIRE_GROUP_END = 4,
  WIRE_FIXED32 = 5,
} WireType;

// Fields are compared by tag, since a known number with another wire type is an unknown field.
#define VARINT_TAG(number) ((number) << 3 | WIRE_VARINT)
#define FIXED64_TAG(number) ((number) << 3 | WIRE_FIXED64)
#define BYTES_TAG(number) ((number) << 3 | WIRE_BYTES)
#define FIXED32_TAG(number) ((number) << 3 | WIRE_FIXED32)
// The tag of a repeated number when its items are packed.
#define PACKED_TAG(tag) BYTES_TAG((tag) >> 3)

typedef struct {
  uint32_t tag;
  uint64_t value; // Of a varint or a fixed-size field.
  Str bytes;      // Of a length-delimited field or a group.
  Str whole;      // The field as it is written, with its tag.
} WireField;

static inline uint32_t wire_number(uint32_t tag) {
  return tag >> 3;
}

static inline WireType wire_type(uint32_t tag) {
  return (WireType)(tag & 7);
}

bool wire_read_varint(Str *rest, uint64_t *value);
bool wire_next_of_any_size(Str *rest, WireField *field);

// Takes the next field from `rest`. False at the end, and also at a malformed field, which then
// stays in `rest`.
static inline bool wire_next(Str *rest, WireField *field) {
  enum { LONG_OR_FIXED = 0x8085 }; // In a tag and the byte after it.
  if (rest->size < 2) return false;
  uint16_t head;
  memcpy(&head, rest->data, sizeof head);
  uint32_t tag = head & 0xFF;
  size_t second = head >> 8, size = 2 + (head & WIRE_BYTES ? second : 0);
  if (__builtin_expect((head & LONG_OR_FIXED) || tag < 8 || size > rest->size, false)) {
    // Copies keep the caller's variables in registers on the usual path.
    Str after = *rest;
    WireField long_field;
    if (!wire_next_of_any_size(&after, &long_field)) return false;
    *rest = after;
    *field = long_field;
    return true;
  }
  *field = (WireField){tag, second, {rest->data + 2, size - 2}, {rest->data, size}};
  *rest = (Str){rest->data + size, rest->size - size};
  return true;
}

// Quicker still, for a reader that can guess what comes next: takes a length-delimited field only
// if it has this one-byte tag and is short.
static inline bool wire_take_expected(Str *rest, uint8_t tag, Str *bytes) {
  if (rest->size < 2 || (uint8_t)rest->data[0] != tag) return false;
  size_t size = (uint8_t)rest->data[1];
  if (size >= 0x80 || size + 2 > rest->size) return false;
  *bytes = (Str){rest->data + 2, size};
  *rest = (Str){rest->data + size + 2, rest->size - size - 2};
  return true;
}

// Takes fields from `rest` up to the next length-delimited one with this tag.
bool wire_next_bytes(Str *rest, uint32_t tag, Str *bytes);
// The last field with this tag, which is the one that counts. No data, or 0, when there is none.
Str wire_get_bytes(Str message, uint32_t tag);
uint64_t wire_get_value(Str message, uint32_t tag);

// Reads a repeated number whether it is packed or not. Start with the message and the tag that one
// unpacked item has: `WireNumbers numbers = {.rest = message, .tag = VARINT_TAG(3)}`.
typedef struct {
  Str rest;
  uint32_t tag;
  Str packed;
} WireNumbers;

bool wire_next_number(WireNumbers *numbers, uint64_t *value);

static inline size_t wire_varint_size(uint64_t value) {
  return value < 0x80 ? 1 : (size_t)(70 - __builtin_clzll(value)) / 7;
}

// The size of a length-delimited field whose payload has `size` bytes.
static inline size_t wire_field_size(uint32_t tag, size_t size) {
  return wire_varint_size(tag) + wire_varint_size(size) + size;
}

// Both return the number of bytes written.
static inline size_t wire_encode_varint(char *out, uint64_t value) {
  size_t size = 0;
  for (; value >= 0x80; value >>= 7) out[size++] = (char)(value | 0x80);
  out[size++] = (char)value;
  return size;
}

static inline size_t wire_encode_header(char *out, uint32_t tag, size_t size) {
  size_t tag_size = wire_encode_varint(out, tag);
  return tag_size + wire_encode_varint(out + tag_size, size);
}

void wire_put_varint(Buffer *out, uint64_t value);
// A varint or fixed-size field, as its tag says.
void wire_put_value(Buffer *out, uint32_t tag, uint64_t value);
void wire_put_bytes(Buffer *out, uint32_t tag, Str bytes);
// The start of a length-delimited field whose payload the caller appends.
void wire_put_header(Buffer *out, uint32_t tag, size_t size);
// For a small submessage of unknown size: wire_end moves it to make room for its length.
size_t wire_begin(Buffer *out, uint32_t tag);
void wire_end(Buffer *out, size_t start);

// The same for a rope, where nothing moves.
typedef struct {
  uint32_t tag;
  size_t gap, size_before;
} RopeField;

RopeField rope_begin_field(Rope *rope, uint32_t tag);
void rope_end_field(Rope *rope, RopeField field);
