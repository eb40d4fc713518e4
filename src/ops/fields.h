// The tags of the messages that define ops, beyond those in format/fields.h. Private to this
// folder.
#pragma once

#include "format/fields.h"
#include "ops/op_def.h"

enum {
  OP_DEF_ATTR = BYTES_TAG(4),
  OP_DEF_DEPRECATION = BYTES_TAG(8),
  OP_DEF_IS_AGGREGATE = VARINT_TAG(16),
  OP_DEF_IS_COMMUTATIVE = VARINT_TAG(18),
  OP_DEF_ALLOWS_UNINITIALIZED_INPUT = VARINT_TAG(19),
  OP_DEF_IS_DISTRIBUTED_COMMUNICATION = VARINT_TAG(21),

  DEPRECATION_VERSION = VARINT_TAG(1),

  ARG_DEF_TYPE_ATTR = BYTES_TAG(4),
  ARG_DEF_NUMBER_ATTR = BYTES_TAG(5),
  ARG_DEF_TYPE_LIST_ATTR = BYTES_TAG(6),
  ARG_DEF_IS_REF = VARINT_TAG(16),

  ATTR_DEF_NAME = BYTES_TAG(1),
  ATTR_DEF_TYPE = BYTES_TAG(2),
  ATTR_DEF_DEFAULT_VALUE = BYTES_TAG(3),
  ATTR_DEF_HAS_MINIMUM = VARINT_TAG(5),
  ATTR_DEF_MINIMUM = VARINT_TAG(6),
  ATTR_DEF_ALLOWED_VALUES = BYTES_TAG(7),

  ATTR_LIST_PACKED_TYPES = BYTES_TAG(6),
};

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
