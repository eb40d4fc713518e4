// The tags of the messages that define ops. Private to this folder.
#pragma once

#include "format/wire.h"
#include "ops/op_def.h"

enum {
  OP_LIST_OP = BYTES_TAG(1),

  OP_DEF_NAME = BYTES_TAG(1),
  OP_DEF_INPUT = BYTES_TAG(2),
  OP_DEF_OUTPUT = BYTES_TAG(3),
  OP_DEF_ATTR = BYTES_TAG(4),
  OP_DEF_DEPRECATION = BYTES_TAG(8),
  OP_DEF_IS_AGGREGATE = VARINT_TAG(16),
  OP_DEF_IS_STATEFUL = VARINT_TAG(17),
  OP_DEF_IS_COMMUTATIVE = VARINT_TAG(18),
  OP_DEF_ALLOWS_UNINITIALIZED_INPUT = VARINT_TAG(19),
  OP_DEF_IS_DISTRIBUTED_COMMUNICATION = VARINT_TAG(21),

  DEPRECATION_VERSION = VARINT_TAG(1),

  ARG_DEF_NAME = BYTES_TAG(1),
  ARG_DEF_TYPE = VARINT_TAG(3),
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

  VALUE_LIST = BYTES_TAG(1),
};

// The tag of one value of this kind, in an AttrValue or in its list.
static inline uint32_t value_tag(AttrKind kind, bool in_list) {
  switch (kind) {
  case ATTR_STRING: return BYTES_TAG(2);
  case ATTR_INT: return VARINT_TAG(3);
  case ATTR_FLOAT: return FIXED32_TAG(4);
  case ATTR_BOOL: return VARINT_TAG(5);
  case ATTR_TYPE: return VARINT_TAG(6);
  case ATTR_SHAPE: return BYTES_TAG(7);
  case ATTR_TENSOR: return BYTES_TAG(8);
  case ATTR_FUNC: return in_list ? BYTES_TAG(9) : BYTES_TAG(10);
  default: return 0;
  }
}
