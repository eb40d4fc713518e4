// Attribute values in short, for people.
#include "base/quote.h"
#include "graph/attr.h"

#include <inttypes.h>

enum { PRINTED_ITEMS = 8 };

const char *attr_type_name(AttrKind kind, bool is_list) {
  static const char *const names[][2] = {
      [ATTR_NONE] = {"nothing", "list"},         [ATTR_STRING] = {"string", "list(string)"},
      [ATTR_INT] = {"int", "list(int)"},         [ATTR_FLOAT] = {"float", "list(float)"},
      [ATTR_BOOL] = {"bool", "list(bool)"},      [ATTR_TYPE] = {"type", "list(type)"},
      [ATTR_SHAPE] = {"shape", "list(shape)"},   [ATTR_TENSOR] = {"tensor", "list(tensor)"},
      [ATTR_FUNC] = {"func", "list(func)"},      [ATTR_PLACEHOLDER] = {"placeholder", "list"},
      [ATTR_EMPTY] = {"an empty value", "list"},
  };
  return names[kind][is_list];
}

static void print_string(Buffer *out, Str text) {
  Quoted quoted = quote(text);
  buffer_format(out, "\"%.*s\"", (int)strlen(quoted.text) - 2, quoted.text + 1);
}

static void print_float(Buffer *out, float value) {
  Tensor scalar = {.dtype = DT_FLOAT, .count = 1, .stored = 1, .data = &value};
  tensor_print_element(out, &scalar, 0);
}

static void print_message(Buffer *out, Attr attr) {
  Arena arena = {.context = out->context};
  Tensor tensor;
  if (attr.kind == ATTR_SHAPE && attr_to_shape(&arena, &tensor.shape, attr))
    shape_print(out, tensor.shape);
  else if (attr.kind == ATTR_TENSOR && attr_to_tensor(&arena, &tensor, attr))
    tensor_print(out, &tensor, PRINTED_ITEMS);
  else if (forgive_bad_data(out->context))
    buffer_format(out, "<%s of %zu bytes>", attr_type_name(attr.kind, false),
                  attr_payload_size(attr));
  arena_free(&arena);
}

static void print_item(Buffer *out, Attr attr) {
  switch (attr.kind) {
  case ATTR_NONE: buffer_append(out, STR("(absent)")); break;
  case ATTR_EMPTY: buffer_append(out, STR("(empty)")); break;
  case ATTR_STRING: print_string(out, attr.bytes); break;
  case ATTR_INT: buffer_format(out, "%" PRId64, attr.integer); break;
  case ATTR_FLOAT: print_float(out, attr.real); break;
  case ATTR_BOOL: buffer_append(out, attr.boolean ? STR("true") : STR("false")); break;
  case ATTR_TYPE: buffer_append(out, str_from(dtype_name(attr.type))); break;
  case ATTR_SHAPE:
  case ATTR_TENSOR: print_message(out, attr); break;
  case ATTR_FUNC:
  case ATTR_PLACEHOLDER:
    buffer_push(out, attr.kind == ATTR_FUNC ? '@' : '$');
    buffer_append_printable(out, attr.kind == ATTR_FUNC ? attr_func_name(attr) : attr.bytes);
    break;
  }
}

void attr_print(Buffer *out, Attr attr) {
  if (failed(out->context)) return;
  if (!attr.is_list) {
    print_item(out, attr);
    return;
  }
  buffer_push(out, '[');
  AttrItems items = attr_items(attr);
  Attr item;
  for (size_t i = 0; i <= PRINTED_ITEMS && attr_next(&items, &item); i++) {
    if (i) buffer_append(out, STR(", "));
    if (i < PRINTED_ITEMS)
      print_item(out, item);
    else
      buffer_append(out, STR("..."));
  }
  buffer_push(out, ']');
}
