// Whether a definition agrees with itself.
#include "base/map.h"
#include "base/quote.h"
#include "ops/spec.h"

typedef struct {
  Context *context;
  Status status;
  Map attrs;
} Validator;

// TensorFlow asks for a capital first, but real graphs hold custom ops without one.
static bool is_name(Str name) {
  for (size_t i = 0; i < name.size; i++) {
    char c = name.data[i];
    bool may_start = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
    if (!may_start && (i == 0 || !((c >= '0' && c <= '9') || c == '>'))) return false;
  }
  return name.size > 0;
}

static bool validate_name(Validator *validator, Str name) {
  return is_name(name) ||
         fail(validator->context, validator->status,
              "a name starts with a letter or '_', and goes on with those, digits or '>'");
}

static bool validate_default(Validator *validator, const OpAttr *attr) {
  Buffer reason = {.context = validator->context};
  if (!op_attr_accepts(attr, attr->default_value, &reason))
    fail(validator->context, validator->status, "the default %.*s", (int)reason.size, reason.data);
  buffer_free(&reason);
  return !failed(validator->context);
}

static const char *attr_fault(const Validator *validator, const OpAttr *attr) {
  if (map_find(&validator->attrs, attr->name)) return "another attribute has this name";
  if (dtype_from_name(attr->name) != DT_INVALID) return "this is the name of a type";
  if (attr->kind == ATTR_NONE) return "its kind is not one that TensorFlow has";
  if (attr->has_minimum && !attr->is_list && attr->kind != ATTR_INT)
    return "only an int or a list can have a minimum";
  if (attr->has_minimum && attr->is_list && attr->minimum < 0)
    return "a list's least length cannot be negative";
  if (attr->allowed_values.size && attr->kind != ATTR_STRING && attr->kind != ATTR_TYPE)
    return "only strings and types can be limited to a set";
  return NULL;
}

static bool validate_attr(Validator *validator, const OpAttr *attr) {
  const char *fault = attr_fault(validator, attr);
  if (fault) return fail(validator->context, validator->status, "%s", fault);
  return validate_name(validator, attr->name) &&
         (!attr->has_default || validate_default(validator, attr)) &&
         map_put(validator->context, &validator->attrs, attr->name, (void *)attr);
}

static bool validate_reference(Validator *validator, Str name, AttrKind kind, bool is_list) {
  if (!name.size) return true;
  const OpAttr *attr = map_get(&validator->attrs, name);
  const char *fault = NULL;
  if (!attr)
    fault = "is not declared";
  else if (attr->kind != kind || attr->is_list != is_list)
    fault = kind == ATTR_INT ? "must be an int to give a length" : "must be a type or a list(type)";
  else if (kind == ATTR_INT && (!attr->has_minimum || attr->minimum < 0))
    fault = "gives a length, so it needs a minimum of 0 or more";
  return !fault ||
         fail(validator->context, validator->status, "attribute %s %s", QUOTED(name), fault);
}

static const char *arg_fault(const Map *names, const OpArg *arg) {
  int sources = (arg->type != DT_INVALID) + !!arg->type_attr.size + !!arg->type_list_attr.size;
  if (map_find(names, arg->name)) return "another one has this name";
  if (sources != 1) return "it needs exactly one of a type, a type attribute and a type list";
  if (arg->number_attr.size && arg->type_list_attr.size)
    return "a list of types cannot be repeated";
  if (dtype_is_ref(arg->type)) return "a reference is written Ref(type)";
  return NULL;
}

static bool validate_arg(Validator *validator, Map *names, const OpArg *arg) {
  const char *fault = arg_fault(names, arg);
  if (fault) return fail(validator->context, validator->status, "%s", fault);
  return validate_name(validator, arg->name) &&
         validate_reference(validator, arg->number_attr, ATTR_INT, false) &&
         validate_reference(validator, arg->type_attr, ATTR_TYPE, false) &&
         validate_reference(validator, arg->type_list_attr, ATTR_TYPE, true) &&
         map_entry(validator->context, names, arg->name);
}

static void validate_args(Validator *validator, const OpArg *args, uint32_t count,
                          const char *role) {
  Map names = {0};
  for (uint32_t i = 0; i < count && keep_going(validator->context); i++)
    if (!validate_arg(validator, &names, &args[i]))
      fail_within(validator->context, "%s %s", role, QUOTED(args[i].name));
  map_free(validator->context, &names);
}

bool op_def_validate(Context *context, const OpDef *def, Status status) {
  Validator validator = {.context = context, .status = status};
  validate_name(&validator, def->name);
  for (uint32_t i = 0; i < def->attr_count && keep_going(context); i++)
    if (!validate_attr(&validator, &def->attrs[i]))
      fail_within(context, "attribute %s", QUOTED(def->attrs[i].name));
  validate_args(&validator, def->inputs, def->input_count, "input");
  validate_args(&validator, def->outputs, def->output_count, "output");
  map_free(context, &validator.attrs);
  return !failed(context);
}
