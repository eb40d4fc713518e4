// Walks over the items of an encoded AttrValue: those of its list, or its only one.
// Private to this folder.
#pragma once

#include "ops/fields.h"

typedef struct {
  uint64_t number; // An int, a bool, a type, or a float's bits.
  Str bytes;       // A string or a message.
} ValueItem;

typedef WireNumbers ValueItems;

static inline ValueItems value_items(Str value, AttrKind kind, bool is_list) {
  return (ValueItems){.rest = is_list ? wire_get_bytes(value, ATTR_VALUE_LIST) : value,
                      .tag = value_tag(kind, is_list)};
}

static inline bool value_next(ValueItems *items, ValueItem *item) {
  *item = (ValueItem){0};
  if (wire_type(items->tag) != WIRE_BYTES) return wire_next_number(items, &item->number);
  return wire_next_bytes(&items->rest, items->tag, &item->bytes);
}
