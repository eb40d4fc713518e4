// Where an AttrValue keeps each kind of value. Private to this folder.
#pragma once

#include "format/fields.h"
#include "ops/op_def.h"

enum { ATTR_LIST_PACKED_TYPES = PACKED_TAG(ATTR_LIST_TYPE) };

// The tag of one value of this kind, in an AttrValue or in its list.
static inline uint32_t value_tag(AttrKind kind, bool in_list) {
  switch (kind) {
  case ATTR_STRING: return ATTR_VALUE_STRING;
  case ATTR_INT: return ATTR_VALUE_INT;
  case ATTR_FLOAT: return ATTR_VALUE_FLOAT;
  case ATTR_BOOL: return ATTR_VALUE_BOOL;
  case ATTR_TYPE: return ATTR_VALUE_TYPE;
  case ATTR_SHAPE: return ATTR_VALUE_SHAPE;
  case ATTR_TENSOR: return ATTR_VALUE_TENSOR;
  case ATTR_FUNC: return in_list ? ATTR_LIST_FUNC : ATTR_VALUE_FUNC;
  default: return 0;
  }
}
