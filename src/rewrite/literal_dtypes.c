// Works out what type a plain number has as the input of an op.
#include "rewrite/template.h"

typedef struct {
  const OpDef *def;
  const NodeSpec *spec;
  const Literal *const *literals;
  const DType *dtypes;
  DType wanted;
} Inputs;

// NULL when the op is unknown, or has several lists so that positions do not tell.
static const OpArg *argument_at(const Inputs *inputs, size_t position) {
  const OpDef *def = inputs->def;
  if (!def) return NULL;
  size_t first_list = def->input_count, last_list = def->input_count;
  for (size_t i = 0; i < def->input_count; i++) {
    if (!op_arg_is_list(&def->inputs[i])) continue;
    if (first_list == def->input_count) first_list = i;
    last_list = i;
  }
  if (position < first_list) return &def->inputs[position];
  if (first_list == def->input_count) return NULL;
  size_t from_end = inputs->spec->input_count - position;
  if (from_end < def->input_count - last_list) return &def->inputs[def->input_count - from_end];
  return first_list == last_list ? &def->inputs[first_list] : NULL;
}

static bool has_type_attr(const Inputs *inputs, size_t position, Str name) {
  const OpArg *arg = argument_at(inputs, position);
  return arg && str_equal(arg->type_attr, name);
}

static bool is_allowed(const OpAttr *attr, DType dtype) {
  if (!attr || attr->allowed_values.size == 0) return true;
  Attr item;
  for (AttrItems items = attr_items(attr_decode(attr->allowed_values)); attr_next(&items, &item);)
    if (item.type == dtype) return true;
  return false;
}

// The dtype that suits all literals with this type attribute, with nothing else to go by.
static DType natural_dtype(const Inputs *inputs, Str name) {
  DType dtype = DT_INT32;
  for (size_t i = 0; i < inputs->spec->input_count; i++)
    if (inputs->literals[i] && has_type_attr(inputs, i, name) && dtype != DT_FLOAT &&
        literal_natural_dtype(inputs->literals[i]) != DT_INT32)
      dtype = literal_natural_dtype(inputs->literals[i]);
  const OpAttr *attr = op_def_attr(inputs->def, name);
  if (dtype != DT_INT32) return dtype;
  if (attr && attr->has_default) return attr_decode(attr->default_value).type;
  return is_allowed(attr, DT_INT32) ? DT_INT32 : is_allowed(attr, DT_INT64) ? DT_INT64 : DT_FLOAT;
}

static DType dtype_of_type_attr(const Inputs *inputs, Str name) {
  const NodeSpec *spec = inputs->spec;
  Attr attr = attrs_find(spec->attrs, spec->attr_count, name);
  if (attr_is(attr, ATTR_TYPE)) return attr.type;
  for (size_t i = 0; i < spec->input_count; i++)
    if (inputs->dtypes[i] && has_type_attr(inputs, i, name)) return inputs->dtypes[i];
  if (spec->like && attr_is(attr = node_attr(spec->like, name), ATTR_TYPE)) return attr.type;
  const OpDef *def = inputs->def;
  if (inputs->wanted && def->output_count && str_equal(def->outputs[0].type_attr, name) &&
      is_allowed(op_def_attr(def, name), inputs->wanted))
    return inputs->wanted;
  // A guess would settle the type of the sibling too.
  for (size_t i = 0; i < spec->input_count; i++)
    if (!inputs->literals[i] && has_type_attr(inputs, i, name)) return DT_INVALID;
  return natural_dtype(inputs, name);
}

static DType dtype_of_sibling(const Inputs *inputs, DType natural) {
  bool is_number = natural != DT_BOOL && natural != DT_STRING;
  for (size_t i = 0; is_number && i < inputs->spec->input_count; i++) {
    DTypeClass class = dtype_class(inputs->dtypes[i]);
    if (class != DTYPE_OTHER && class != DTYPE_BOOLEAN && class != DTYPE_TEXT)
      return inputs->dtypes[i];
  }
  return natural;
}

static DType literal_dtype(const Inputs *inputs, size_t position) {
  DType natural = literal_natural_dtype(inputs->literals[position]);
  if (!inputs->def) return dtype_of_sibling(inputs, natural);
  const OpArg *arg = argument_at(inputs, position);
  if (arg && arg->type) return arg->type;
  return arg && arg->type_attr.size ? dtype_of_type_attr(inputs, arg->type_attr) : natural;
}

void infer_literal_dtypes(const OpDef *def, const NodeSpec *spec, const Literal *const *literals,
                          DType wanted, DType *dtypes) {
  Inputs inputs = {def, spec, literals, dtypes, wanted};
  for (size_t i = 0; i < spec->input_count; i++)
    if (literals[i] && !dtypes[i]) dtypes[i] = literal_dtype(&inputs, i);
}
