// Writes definitions as spec strings.
#include "ops/literal.h"
#include "ops/spec.h"
#include "ops/type_sets.h"

#include <inttypes.h>

void op_arg_print(Buffer *out, const OpArg *arg) {
  buffer_format(out, "%s: %s", arg->name.data, arg->is_ref ? "Ref(" : "");
  if (arg->number_attr.size) buffer_format(out, "%s * ", arg->number_attr.data);
  if (arg->type != DT_INVALID) buffer_append(out, str_from(dtype_name(arg->type)));
  buffer_append(out, arg->type_attr);
  buffer_append(out, arg->type_list_attr);
  if (arg->is_ref) buffer_push(out, ')');
}

// Takes the types of a named set from `items`, when they come next.
static const TypeSet *take_type_set(ValueItems *items) {
  for (const TypeSet *set = TYPE_SETS; set < TYPE_SETS + COUNT_OF(TYPE_SETS); set++) {
    ValueItems ahead = *items;
    ValueItem item;
    size_t same = 0;
    while (same < set->count && value_next(&ahead, &item) && item.number == set->types[same])
      same++;
    if (same < set->count) continue;
    *items = ahead;
    return set;
  }
  return NULL;
}

void op_attr_print_allowed(Buffer *out, const OpAttr *attr) {
  ValueItems items = value_items(attr->allowed_values, attr->kind, true);
  buffer_push(out, '{');
  for (const char *separator = "";; separator = ", ") {
    const TypeSet *set = take_type_set(&items);
    ValueItem item;
    if (!set && !value_next(&items, &item)) break;
    buffer_append(out, str_from(separator));
    if (attr->kind == ATTR_STRING && !set)
      literal_print(out, ATTR_STRING, item);
    else
      buffer_append(out, str_from(set ? set->name : dtype_name((DType)item.number)));
  }
  buffer_push(out, '}');
}

static void op_attr_print_default(Buffer *out, const OpAttr *attr) {
  ValueItems items = value_items(attr->default_value, attr->kind, attr->is_list);
  ValueItem item;
  if (attr->is_list) buffer_push(out, '[');
  for (const char *separator = ""; value_next(&items, &item); separator = ", ") {
    buffer_append(out, str_from(separator));
    literal_print(out, attr->kind, item);
  }
  if (attr->is_list) buffer_push(out, ']');
}

void op_attr_print(Buffer *out, const OpAttr *attr) {
  buffer_format(out, "%s: %s", attr->name.data, attr->is_list ? "list(" : "");
  if (attr->allowed_values.size)
    op_attr_print_allowed(out, attr);
  else
    buffer_append(out, str_from(attr_kind_name(attr->kind)));
  if (attr->is_list) buffer_push(out, ')');
  if (attr->has_minimum) buffer_format(out, " >= %" PRId64, attr->minimum);
  if (!attr->has_default) return;
  buffer_append(out, STR(" = "));
  op_attr_print_default(out, attr);
}
