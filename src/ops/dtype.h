// TensorFlow's element types, by their numbers in the wire format.
#pragma once

#include "base/str.h"

typedef enum {
  DT_INVALID, // Also stands for "unknown".
  DT_FLOAT,
  DT_DOUBLE,
  DT_INT32,
  DT_UINT8,
  DT_INT16,
  DT_INT8,
  DT_STRING,
  DT_COMPLEX64,
  DT_INT64,
  DT_BOOL,
  DT_QINT8,
  DT_QUINT8,
  DT_QINT32,
  DT_BFLOAT16,
  DT_QINT16,
  DT_QUINT16,
  DT_UINT16,
  DT_COMPLEX128,
  DT_HALF,
  DT_RESOURCE,
  DT_VARIANT,
  DT_UINT32,
  DT_UINT64,
  DT_FLOAT8_E5M2,
  DT_FLOAT8_E4M3FN,
  DT_FLOAT8_E4M3FNUZ,
  DT_FLOAT8_E4M3B11FNUZ,
  DT_FLOAT8_E5M2FNUZ,
  DT_INT4,
  DT_UINT4,
  DT_COUNT,
  DT_REF_OFFSET = 100, // Added to a type for a reference to a TensorFlow 1 variable.
} DType;

typedef enum {
  DTYPE_OTHER, // Resources, variants and numbers that this version does not know.
  DTYPE_FLOATING,
  DTYPE_SIGNED,
  DTYPE_UNSIGNED,
  DTYPE_COMPLEX,
  DTYPE_BOOLEAN,
  DTYPE_TEXT,
} DTypeClass;

static inline bool dtype_is_ref(DType type) {
  return type > DT_REF_OFFSET;
}

static inline DType dtype_base(DType type) {
  return dtype_is_ref(type) ? (DType)(type - DT_REF_OFFSET) : type;
}

// As in op definitions: "float", "int64", "float_ref"; "unknown" for any other number.
const char *dtype_name(DType type);
// Also takes "float32", "float64", "float16" and "DT_FLOAT". DT_INVALID when there is no such type.
DType dtype_from_name(Str name);
// A quantized type has the class of the integer that stores it.
DTypeClass dtype_class(DType type);
// The bytes that one element takes in `tensor_content`; 0 for strings, resources and variants.
size_t dtype_size(DType type);

// Quantized types count too.
static inline bool dtype_has_fractions(DType type) {
  return dtype_class(type) == DTYPE_FLOATING || dtype_class(type) == DTYPE_COMPLEX;
}

static inline bool dtype_is_integer(DType type) {
  return dtype_class(type) == DTYPE_SIGNED || dtype_class(type) == DTYPE_UNSIGNED;
}

// The types of shapes, axes and indexes.
static inline bool dtype_is_index(DType type) {
  return type == DT_INT32 || type == DT_INT64;
}
