#include "ops/dtype.h"

// The names are arrays, not pointers, so that the table needs no relocation at start-up.
typedef struct {
  char name[20], ref_name[24];
  uint8_t dtype_class, size;
} DTypeFacts;

#define FACTS(name, dtype_class, size)                                                             \
  { name, name "_ref", dtype_class, size }

static const DTypeFacts FACTS_BY_TYPE[DT_COUNT] = {
    [DT_INVALID] = {"unknown", "unknown", DTYPE_OTHER, 0},
    [DT_FLOAT] = FACTS("float", DTYPE_FLOATING, 4),
    [DT_DOUBLE] = FACTS("double", DTYPE_FLOATING, 8),
    [DT_INT32] = FACTS("int32", DTYPE_SIGNED, 4),
    [DT_UINT8] = FACTS("uint8", DTYPE_UNSIGNED, 1),
    [DT_INT16] = FACTS("int16", DTYPE_SIGNED, 2),
    [DT_INT8] = FACTS("int8", DTYPE_SIGNED, 1),
    [DT_STRING] = FACTS("string", DTYPE_TEXT, 0),
    [DT_COMPLEX64] = FACTS("complex64", DTYPE_COMPLEX, 8),
    [DT_INT64] = FACTS("int64", DTYPE_SIGNED, 8),
    [DT_BOOL] = FACTS("bool", DTYPE_BOOLEAN, 1),
    [DT_QINT8] = FACTS("qint8", DTYPE_SIGNED, 1),
    [DT_QUINT8] = FACTS("quint8", DTYPE_UNSIGNED, 1),
    [DT_QINT32] = FACTS("qint32", DTYPE_SIGNED, 4),
    [DT_BFLOAT16] = FACTS("bfloat16", DTYPE_FLOATING, 2),
    [DT_QINT16] = FACTS("qint16", DTYPE_SIGNED, 2),
    [DT_QUINT16] = FACTS("quint16", DTYPE_UNSIGNED, 2),
    [DT_UINT16] = FACTS("uint16", DTYPE_UNSIGNED, 2),
    [DT_COMPLEX128] = FACTS("complex128", DTYPE_COMPLEX, 16),
    [DT_HALF] = FACTS("half", DTYPE_FLOATING, 2),
    [DT_RESOURCE] = FACTS("resource", DTYPE_OTHER, 0),
    [DT_VARIANT] = FACTS("variant", DTYPE_OTHER, 0),
    [DT_UINT32] = FACTS("uint32", DTYPE_UNSIGNED, 4),
    [DT_UINT64] = FACTS("uint64", DTYPE_UNSIGNED, 8),
    [DT_FLOAT8_E5M2] = FACTS("float8_e5m2", DTYPE_FLOATING, 1),
    [DT_FLOAT8_E4M3FN] = FACTS("float8_e4m3fn", DTYPE_FLOATING, 1),
    [DT_FLOAT8_E4M3FNUZ] = FACTS("float8_e4m3fnuz", DTYPE_FLOATING, 1),
    [DT_FLOAT8_E4M3B11FNUZ] = FACTS("float8_e4m3b11fnuz", DTYPE_FLOATING, 1),
    [DT_FLOAT8_E5M2FNUZ] = FACTS("float8_e5m2fnuz", DTYPE_FLOATING, 1),
    [DT_INT4] = FACTS("int4", DTYPE_SIGNED, 1),
    [DT_UINT4] = FACTS("uint4", DTYPE_UNSIGNED, 1),
};

static const DTypeFacts *facts_of(DType type) {
  unsigned base = dtype_base(type);
  return &FACTS_BY_TYPE[base < DT_COUNT ? base : DT_INVALID];
}

const char *dtype_name(DType type) {
  return dtype_is_ref(type) ? facts_of(type)->ref_name : facts_of(type)->name;
}

static DType base_from_name(Str name) {
  for (DType type = DT_FLOAT; type < DT_COUNT; type++)
    if (str_is(name, FACTS_BY_TYPE[type].name)) return type;
  if (str_is(name, "float32")) return DT_FLOAT;
  if (str_is(name, "float64")) return DT_DOUBLE;
  return str_is(name, "float16") ? DT_HALF : DT_INVALID;
}

DType dtype_from_name(Str name) {
  char lowered[sizeof FACTS_BY_TYPE[0].ref_name];
  if (str_starts_with(name, STR("DT_")) && name.size - 3 <= sizeof lowered) {
    name = str_drop(name, 3);
    for (size_t i = 0; i < name.size; i++) {
      char letter = name.data[i];
      lowered[i] = (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
    }
    name.data = lowered;
  }
  if (!str_ends_with(name, STR("_ref"))) return base_from_name(name);
  DType base = base_from_name(str_take(name, name.size - 4));
  return base == DT_INVALID ? DT_INVALID : (DType)(base + DT_REF_OFFSET);
}

DTypeClass dtype_class(DType type) {
  return (DTypeClass)facts_of(type)->dtype_class;
}

size_t dtype_size(DType type) {
  return facts_of(type)->size;
}
