#include "base/json.h"

#include <math.h>

static size_t count_plain_bytes(Str text) {
  size_t count = 0;
  while (count < text.size && text.data[count] >= ' ' && text.data[count] <= '~' &&
         text.data[count] != '"' && text.data[count] != '\\')
    count++;
  return count;
}

static void append_string(Buffer *out, Str text) {
  buffer_push(out, '"');
  while (text.size) {
    size_t size = count_plain_bytes(text);
    if (size == 0) size = utf8_character_size(text);
    uint8_t first = (uint8_t)text.data[0];
    if (size == 0)
      buffer_append(out, STR("\\ufffd"));
    else if (first == '"' || first == '\\')
      buffer_append(out, first == '"' ? STR("\\\"") : STR("\\\\"));
    else if (first == '\n')
      buffer_append(out, STR("\\n"));
    else if (first < ' ' || first == 0x7F)
      buffer_format(out, "\\u%04x", first);
    else if (first == 0xC2 && (uint8_t)text.data[1] < 0xA0) // Terminals obey C1 controls too.
      buffer_format(out, "\\u%04x", (uint8_t)text.data[1]);
    else
      buffer_append(out, str_take(text, size));
    text = str_drop(text, size ? size : 1);
  }
  buffer_push(out, '"');
}

void json_key(Json *json, Str key) {
  if (json->needs_comma) buffer_push(json->out, ',');
  append_string(json->out, key);
  buffer_push(json->out, ':');
  json->needs_comma = false;
}

static void begin_value(Json *json, const char *key) {
  if (key) json_key(json, str_from(key));
  if (json->needs_comma) buffer_push(json->out, ',');
  json->needs_comma = true;
}

void json_raw(Json *json, const char *key, Str value) {
  begin_value(json, key);
  buffer_append(json->out, value);
}

void json_begin_object(Json *json, const char *key) {
  json_raw(json, key, STR("{"));
  json->needs_comma = false;
}

void json_end_object(Json *json) {
  buffer_push(json->out, '}');
  json->needs_comma = true;
}

void json_begin_array(Json *json, const char *key) {
  json_raw(json, key, STR("["));
  json->needs_comma = false;
}

void json_end_array(Json *json) {
  buffer_push(json->out, ']');
  json->needs_comma = true;
}

void json_string(Json *json, const char *key, Str value) {
  begin_value(json, key);
  append_string(json->out, value);
}

void json_int(Json *json, const char *key, int64_t value) {
  begin_value(json, key);
  buffer_append_int(json->out, value);
}

void json_number(Json *json, const char *key, double value) {
  if (!isfinite(value)) {
    json_raw(json, key, STR("null"));
    return;
  }
  begin_value(json, key);
  size_t start = json->out->size;
  buffer_format(json->out, "%.15g", value);
  for (size_t i = start; i < json->out->size; i++) // The host's locale may write a comma.
    if (json->out->data[i] == ',') json->out->data[i] = '.';
}

void json_bool(Json *json, const char *key, bool value) {
  json_raw(json, key, value ? STR("true") : STR("false"));
}
