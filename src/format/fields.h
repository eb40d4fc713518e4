// The tag of each field in proto/, for code that reads or writes messages in place.
// cmake/Tags.cmake generates them, and says how they are named.
#pragma once

#include "format/wire.h"
#include "tags.inc"

// Protobuf itself numbers the fields of a map's entry.
enum {
  MAP_KEY = BYTES_TAG(1),
  MAP_INT_KEY = VARINT_TAG(1),
  MAP_VALUE = BYTES_TAG(2),
  MAP_INT_VALUE = VARINT_TAG(2),
};

// Each of a collection's lists, and each of a structure's, has its items in the same field.
enum { LIST_ITEM = NODE_LIST_VALUE };

typedef struct {
  Str key, value;
} MapPair;

// One entry of a map from strings to strings or messages.
static inline MapPair map_pair(Str entry) {
  MapPair pair = {0};
  for (WireField field; wire_next(&entry, &field);) {
    if (field.tag == MAP_KEY) pair.key = field.bytes;
    if (field.tag == MAP_VALUE) pair.value = field.bytes;
  }
  return pair;
}
