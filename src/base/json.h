// Writes compact JSON, placing the commas. Start with `Json json = {.out = &buffer}`.
// `key` names a member inside an object, and is NULL elsewhere.
#pragma once

#include "base/buffer.h"

typedef struct {
  Buffer *out;
  bool needs_comma;
} Json;

void json_begin_object(Json *json, const char *key);
void json_end_object(Json *json);
void json_begin_array(Json *json, const char *key);
void json_end_array(Json *json);
// For a key that comes from a graph; pass a NULL key with the value that follows.
void json_key(Json *json, Str key);
// A byte that is not UTF-8 becomes U+FFFD.
void json_string(Json *json, const char *key, Str value);
void json_int(Json *json, const char *key, int64_t value);
// JSON has no infinity or NaN: they become null.
void json_number(Json *json, const char *key, double value);
void json_bool(Json *json, const char *key, bool value);
// `value` is JSON already.
void json_raw(Json *json, const char *key, Str value);
