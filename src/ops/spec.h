// Op definitions as spec strings, in the grammar of TensorFlow's REGISTER_OP.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "ops/op_def.h"

// Each list ends with a NULL, and may itself be NULL.
typedef struct {
  const char *name;
  const char *const *inputs;  // "values: N * T"
  const char *const *outputs; // "output: Ref(T)"
  const char *const *attrs;   // "N: int >= 2", "T: {float, half} = DT_FLOAT"
  unsigned flags;
  ShapeFunction shape_function;
  ComputeFunction compute_function;
  const char *const *facts; // "pure", "elementwise": see registry_declare_facts.
} OpSpec;

#define SPECS(...) ((const char *const[]){__VA_ARGS__, NULL})

// As in TensorFlow, an op is also stateful when it takes or gives a resource or is not to be
// optimized, and a list argument has at least one item unless its attribute says otherwise.
// Fails with STATUS_USAGE.
OpDef *op_spec_parse(Arena *arena, const OpSpec *spec);

// Whether a definition agrees with itself: its names, its references and its defaults.
bool op_def_validate(Context *context, const OpDef *def, Status status);

// Each writes a spec string that parses back to the same.
void op_arg_print(Buffer *out, const OpArg *arg);
void op_attr_print(Buffer *out, const OpAttr *attr);
// "{float, half}" or "{'SAME', 'VALID'}".
void op_attr_print_allowed(Buffer *out, const OpAttr *attr);

// Whether an encoded AttrValue has the attribute's kind and meets its constraints. When it does
// not, appends why, as in "is 0, but must be at least 1".
bool op_attr_accepts(const OpAttr *attr, Str value, Buffer *reason);
bool op_attr_accepts_type(const OpAttr *attr, DType type);
