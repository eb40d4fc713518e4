// What an op takes and gives.
#pragma once

#include "ops/dtype.h"

typedef enum {
  ATTR_NONE, // Absent. Also the item kind of an empty list.
  ATTR_STRING,
  ATTR_INT,
  ATTR_FLOAT,
  ATTR_BOOL,
  ATTR_TYPE,
  ATTR_SHAPE,
  ATTR_TENSOR,
  ATTR_FUNC,
  ATTR_PLACEHOLDER, // Stands for an attribute of the enclosing function.
  ATTR_EMPTY,       // Present, but without a value.
} AttrKind;

// All names here end in a NUL. Unused ones are empty.
typedef struct {
  Str name;
  DType type; // DT_INVALID when an attribute gives it.
  Str type_attr, number_attr, type_list_attr;
  bool is_ref;
} OpArg;

typedef struct {
  Str name;
  AttrKind kind;
  bool is_list;
  bool has_default, has_minimum;
  int64_t minimum;    // Of an int, or of a list's length.
  Str default_value;  // An encoded AttrValue.
  Str allowed_values; // An encoded AttrValue that holds a list; empty when anything goes.
} OpAttr;

typedef enum {
  OP_STATEFUL = 1 << 0,
  OP_COMMUTATIVE = 1 << 1,
  OP_AGGREGATE = 1 << 2,
  OP_COMMUNICATES = 1 << 3,
  OP_DO_NOT_OPTIMIZE = 1 << 4,
  OP_ALLOWS_UNINITIALIZED_INPUT = 1 << 5,
} OpFlag;

typedef struct ShapeContext ShapeContext;

typedef struct {
  bool (*infer)(ShapeContext *shapes, void *data);
  void *data;
} ShapeFunction;

typedef struct DeclaredCall DeclaredCall;

// Computes the op's outputs for the interpreter.
typedef struct {
  bool (*run)(DeclaredCall *call, void *data);
  void *data;
} ComputeFunction;

typedef struct {
  Str name;
  const OpArg *inputs, *outputs;
  const OpAttr *attrs;
  uint32_t input_count, output_count, attr_count;
  unsigned flags;
  ShapeFunction shape_function;     // Only a declared op has one.
  ComputeFunction compute_function; // The same.
  int removed_in;                   // The first GraphDef version that may not use the op, or 0.
} OpDef;

static inline bool op_arg_is_list(const OpArg *arg) {
  return arg->number_attr.size || arg->type_list_attr.size;
}

// Whether one of its inputs is a list.
bool op_def_takes_list(const OpDef *def);
const OpAttr *op_def_attr(const OpDef *def, Str name);
// As in spec strings: "int", "string", "type".
const char *attr_kind_name(AttrKind kind);
// ATTR_NONE when spec strings have no such kind.
AttrKind attr_kind_from_name(Str name);
