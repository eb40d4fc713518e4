#include "ops/literal.h"

#include "base/quote.h"
#include "ops/fields.h"

#include <stdlib.h>

static Str next_token(Str *rest) {
  while (rest->size && strchr(" ,:", rest->data[0])) *rest = str_drop(*rest, 1);
  if (!rest->size) return *rest;
  size_t size = 1;
  if (rest->data[0] == '\'' || rest->data[0] == '"') {
    while (size < rest->size && rest->data[size++] != rest->data[0]) continue;
  } else if (!strchr("[]{}", rest->data[0])) {
    while (size < rest->size && !strchr(" ,:[]{}", rest->data[size])) size++;
  }
  Str token = str_take(*rest, size);
  *rest = str_drop(*rest, size);
  return token;
}

static uint64_t number_of(Str token, AttrKind kind) {
  if (kind == ATTR_FLOAT) {
    float value = strtof(token.data, NULL);
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
  }
  int64_t value;
  if (str_to_int(token, &value)) return (uint64_t)value;
  return str_is(token, "true") ? 1 : dtype_from_name(token);
}

static void encode_message(Buffer *out, uint32_t tag, Str *rest) {
  size_t open[4] = {wire_begin(out, tag)};
  for (size_t depth = 1; depth && depth < COUNT_OF(open) && rest->size;) {
    Str name = next_token(rest);
    if (str_is(name, "}")) {
      wire_end(out, open[--depth]);
      continue;
    }
    Str value = next_token(rest);
    uint32_t number = str_is(name, "int_val") ? 7 : str_is(name, "unknown_rank") ? 3 : 1;
    if (str_is(value, "{"))
      open[depth++] = wire_begin(out, BYTES_TAG(2));
    else
      wire_put_value(out, VARINT_TAG(number), number_of(value, ATTR_INT));
  }
}

static void encode_item(Buffer *out, AttrKind kind, Str token, Str *rest) {
  uint32_t tag = value_tag(kind, false);
  if (str_is(token, "{"))
    encode_message(out, tag, rest);
  else if (kind == ATTR_STRING && token.size >= 2)
    wire_put_bytes(out, tag, (Str){token.data + 1, token.size - 2});
  else
    wire_put_value(out, tag, number_of(token, kind));
}

bool literal_encode(Buffer *out, AttrKind kind, bool is_list, Str text) {
  Str token = next_token(&text);
  if (!is_list) {
    encode_item(out, kind, token, &text);
    return !failed(out->context);
  }
  size_t list = wire_begin(out, VALUE_LIST);
  while ((token = next_token(&text)).size && !str_is(token, "]"))
    encode_item(out, kind, token, &text);
  wire_end(out, list);
  return !failed(out->context);
}
