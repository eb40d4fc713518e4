#include "ops/op_def.h"

static const char KIND_NAMES[][12] = {
    [ATTR_NONE] = "nothing", [ATTR_STRING] = "string",
    [ATTR_INT] = "int",      [ATTR_FLOAT] = "float",
    [ATTR_BOOL] = "bool",    [ATTR_TYPE] = "type",
    [ATTR_SHAPE] = "shape",  [ATTR_TENSOR] = "tensor",
    [ATTR_FUNC] = "func",    [ATTR_PLACEHOLDER] = "placeholder",
    [ATTR_EMPTY] = "empty",
};

bool op_def_takes_list(const OpDef *def) {
  for (uint32_t i = 0; i < def->input_count; i++)
    if (op_arg_is_list(&def->inputs[i])) return true;
  return false;
}

const OpAttr *op_def_attr(const OpDef *def, Str name) {
  for (uint32_t i = 0; i < def->attr_count; i++)
    if (str_equal(def->attrs[i].name, name)) return &def->attrs[i];
  return NULL;
}

const char *attr_kind_name(AttrKind kind) {
  return KIND_NAMES[kind];
}

AttrKind attr_kind_from_name(Str name) {
  for (AttrKind kind = ATTR_STRING; kind <= ATTR_FUNC; kind++)
    if (str_is(name, KIND_NAMES[kind])) return kind;
  return ATTR_NONE;
}
