// Writes definitions as spec strings.
#include "ops/items.h"
#include "ops/spec.h"
#include "ops/type_sets.h"

void op_arg_print(Buffer *out, const OpArg *arg) {
  buffer_format(out, "%s: %s", arg->name.data, arg->is_ref ? "Ref(" : "");
  if (arg->number_attr.size) buffer_format(out, "%s * ", arg->number_attr.data);
  if (arg->type != DT_INVALID) buffer_append(out, str_from(dtype_name(arg->type)));
  buffer_append(out, arg->type_attr);
  buffer_append(out, arg->type_list_attr);
  if (arg->is_ref) buffer_push(out, ')');
}

static void print_string(Buffer *out, Str text) {
  buffer_push(out, '\'');
  for (size_t i = 0; i < text.size; i++) {
    uint8_t byte = (uint8_t)text.data[i];
    if (byte < ' ' || byte > '~')
      buffer_format(out, "\\%03o", byte);
    else
      buffer_format(out, "%s%c", byte == '\'' || byte == '\\' ? "\\" : "", byte);
  }
  buffer_push(out, '\'');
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
      print_string(out, item.bytes);
    else
      buffer_append(out, str_from(set ? set->name : dtype_name((DType)item.number)));
  }
  buffer_push(out, '}');
}
