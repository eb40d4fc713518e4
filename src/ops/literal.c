#include "ops/literal.h"

#include "base/quote.h"
#include "format/message.h"
#include "format/text/decimal.h"
#include "proto/attr.pb-c.h"
#include "proto/tensor.pb-c.h"

#include <inttypes.h>

static const struct {
  char field[8], example[40];
} KINDS[] = {
    [ATTR_STRING] = {"s", "'SAME'"},
    [ATTR_INT] = {"i", "-1"},
    [ATTR_FLOAT] = {"f", "0.5"},
    [ATTR_BOOL] = {"b", "true"},
    [ATTR_TYPE] = {"type", "DT_FLOAT"},
    [ATTR_SHAPE] = {"shape", "{ dim { size: 2 } }"},
    [ATTR_TENSOR] = {"tensor", "{ dtype: DT_INT32 int_val: 1 }"},
    [ATTR_FUNC] = {"func", "{ name: 'f' }"},
};

static bool refuse(Context *context, AttrKind kind, bool is_list, Str text) {
  return fail(context, STATUS_USAGE, "%s is not a value of kind %s%s%s, such as %s%s%s",
              QUOTED(text), is_list ? "list(" : "", attr_kind_name(kind), is_list ? ")" : "",
              is_list ? "[" : "", KINDS[kind].example, is_list ? "]" : "");
}

bool literal_encode(Buffer *out, AttrKind kind, bool is_list, Str text) {
  Context *context = out->context;
  if (is_list != str_starts_with(text, STR("["))) return refuse(context, kind, is_list, text);
  Buffer field = {.context = context};
  buffer_format(&field, "%s%s: ", is_list ? "list { " : "", KINDS[kind].field);
  buffer_append(&field, text);
  if (is_list) buffer_append(&field, STR("\n}"));
  if (!failed(context)) message_parse(out, &tensorflow__attr_value__descriptor, buffer_str(&field));
  buffer_free(&field);
  if (context->status != STATUS_BAD_INPUT) return !failed(context);
  // The parser's own message is about the text made above, which the user never saw.
  clear_error(context);
  return refuse(context, kind, is_list, text);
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

static void print_float(Buffer *out, uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  char digits[DECIMAL_CAPACITY];
  buffer_append(out, (Str){digits, decimal_print_float(digits, value)});
}

static void print_type(Buffer *out, DType type) {
  if (dtype_from_name(str_from(dtype_name(type))) == DT_INVALID) {
    buffer_format(out, "%d", (int)type);
    return;
  }
  buffer_append(out, STR("DT_"));
  for (const char *letter = dtype_name(type); *letter; letter++)
    buffer_push(out, (char)(*letter >= 'a' && *letter <= 'z' ? *letter - 'a' + 'A' : *letter));
}

static void print_on_one_line(Buffer *out, const MessageSchema *schema, Str message) {
  Buffer lines = {.context = out->context};
  message_print(&lines, schema, message);
  buffer_push(out, '{');
  for (Str rest = buffer_str(&lines); rest.size;) {
    Str line = str_split(&rest, '\n');
    while (str_starts_with(line, STR(" "))) line = str_drop(line, 1);
    if (str_starts_with(line, STR("#"))) continue; // A comment would swallow the rest.
    buffer_push(out, ' ');
    buffer_append(out, line);
  }
  buffer_append(out, lines.size ? STR(" }") : STR("}"));
  buffer_free(&lines);
}

void literal_print(Buffer *out, AttrKind kind, ValueItem item) {
  switch (kind) {
  case ATTR_STRING: print_string(out, item.bytes); break;
  case ATTR_INT: buffer_format(out, "%" PRId64, (int64_t)item.number); break;
  case ATTR_FLOAT: print_float(out, (uint32_t)item.number); break;
  case ATTR_BOOL: buffer_append(out, item.number ? STR("true") : STR("false")); break;
  case ATTR_TYPE: print_type(out, (DType)item.number); break;
  case ATTR_SHAPE:
    print_on_one_line(out, &tensorflow__tensor_shape_proto__descriptor, item.bytes);
    break;
  case ATTR_TENSOR:
    print_on_one_line(out, &tensorflow__tensor_proto__descriptor, item.bytes);
    break;
  default: print_on_one_line(out, &tensorflow__name_attr_list__descriptor, item.bytes); break;
  }
}
