#include "script/params.h"

#include "format/text/decimal.h"
#include "io/file.h"

#include <inttypes.h>
#include <stdio.h>

const char *param_type_name(ParamType type) {
  static const char *const names[] = {"string", "integer", "number", "boolean", "list", "file"};
  return names[type];
}

static bool parse_boolean(Str text, bool *value) {
  static const char *const words[] = {"false", "true", "False", "True", "0",     "1",
                                      "no",    "yes",  "off",   "on",   "FALSE", "TRUE"};
  for (size_t i = 0; i < COUNT_OF(words); i++) {
    *value = i % 2;
    if (str_is(text, words[i])) return true;
  }
  return false;
}

static bool parse_number(Str text, double *value) {
  bool is_negative = str_starts_with(text, STR("-"));
  text = str_drop(text, is_negative || str_starts_with(text, STR("+")));
  if (text.size == 0 || decimal_parse(text, value) != text.size) return false;
  if (is_negative) *value = -*value;
  return true;
}

static bool parse_list(Arena *arena, Str text, Param *param) {
  size_t most = 1;
  for (size_t i = 0; i < text.size; i++) most += text.data[i] == ',';
  Str *items = ARENA_NEW(arena, Str, most);
  if (!items) return false;
  param->items = items;
  while (text.size) {
    Str item = str_trim(str_split(&text, ','), STR(" "));
    if (item.size) items[param->item_count++] = item;
  }
  return true;
}

static bool read_file(Arena *arena, Str path, Param *param) {
  path = arena_copy(arena, path);
  FileBytes file = {0};
  if (path.data && file_read(arena->context, &file, path.data, false))
    param->text = arena_copy(arena, file.bytes);
  file_free(arena->context, &file);
  return !failed(arena->context);
}

static bool within_param(Context *context, Str owner, const ParamSpec *spec) {
  return fail_within(context, "parameter '%s' of %s", spec->name, QUOTED(owner));
}

static bool check_choice(Context *context, const char *choices, Str value) {
  for (Str rest = str_from(choices); rest.size;)
    if (str_equal(str_trim(str_split(&rest, ','), STR(" ")), value)) return true;
  Suggestion suggestion = {.wanted = value};
  for (Str rest = str_from(choices); rest.size;)
    suggestion_offer(&suggestion, str_trim(str_split(&rest, ','), STR(" ")));
  return fail(context, STATUS_USAGE, "%s is not one of %s%s", QUOTED(value), choices,
              HINT(&suggestion));
}

bool param_check(Context *context, Str owner, const ParamSpec *spec, const Param *param) {
  if (!spec->choices || !param->is_set) return true;
  char digits[24];
  snprintf(digits, sizeof digits, "%" PRId64, param->integer);
  if (spec->type == PARAM_STRING) check_choice(context, spec->choices, param->text);
  if (spec->type == PARAM_INTEGER) check_choice(context, spec->choices, str_from(digits));
  for (size_t i = 0; i < param->item_count; i++)
    check_choice(context, spec->choices, param->items[i]);
  return !failed(context) || within_param(context, owner, spec);
}

static bool parse(Arena *arena, ParamType type, Setting setting, Param *param) {
  Str text = setting.value;
  const char *wanted = NULL;
  switch (type) {
  case PARAM_STRING: param->text = text; break;
  case PARAM_INTEGER: wanted = str_to_int(text, &param->integer) ? NULL : "a whole number"; break;
  case PARAM_NUMBER: wanted = parse_number(text, &param->number) ? NULL : "a number"; break;
  case PARAM_BOOLEAN: wanted = parse_boolean(text, &param->boolean) ? NULL : "true or false"; break;
  case PARAM_LIST: return parse_list(arena, text, param);
  case PARAM_FILE: param->text = text; return setting.is_contents || read_file(arena, text, param);
  }
  return !wanted || fail(arena->context, STATUS_USAGE, "%s is not %s", QUOTED(text), wanted);
}

bool param_parse(Arena *arena, Str owner, const ParamSpec *spec, Setting setting, Param *param) {
  *param = (Param){.is_set = true};
  if (!parse(arena, spec->type, setting, param)) return within_param(arena->context, owner, spec);
  return param_check(arena->context, owner, spec, param);
}

bool param_default(Arena *arena, Str owner, const ParamSpec *spec, Param *param) {
  *param = (Param){0};
  if (spec->default_text)
    return param_parse(arena, owner, spec, (Setting){.value = str_from(spec->default_text)}, param);
  bool has_doc = spec->doc && spec->doc[0];
  return spec->is_optional ||
         fail(arena->context, STATUS_USAGE, "%s needs the %s parameter '%s'%s%s", QUOTED(owner),
              param_type_name(spec->type), spec->name, has_doc ? ": " : "",
              has_doc ? spec->doc : "");
}

static bool check_key(Context *context, Str owner, const ParamSpec *specs, size_t count, Str key) {
  Suggestion suggestion = {.wanted = key};
  for (size_t i = 0; i < count; i++) {
    if (str_is(key, specs[i].name)) return true;
    suggestion_offer(&suggestion, str_from(specs[i].name));
  }
  return fail(context, STATUS_USAGE, "%s has no parameter %s%s", QUOTED(owner), QUOTED(key),
              HINT(&suggestion));
}

Param *params_parse(Arena *arena, Str owner, const ParamSpec *specs, size_t spec_count,
                    const Setting *settings, size_t setting_count) {
  for (size_t i = 0; i < setting_count; i++)
    if (!check_key(arena->context, owner, specs, spec_count, settings[i].key)) return NULL;
  Param *params = ARENA_NEW(arena, Param, spec_count);
  for (size_t i = 0; params && i < spec_count; i++) {
    size_t end = setting_count;
    while (end > 0 && !str_is(settings[end - 1].key, specs[i].name)) end--;
    if (!(end ? param_parse(arena, owner, &specs[i], settings[end - 1], &params[i])
              : param_default(arena, owner, &specs[i], &params[i])))
      return NULL;
  }
  return params;
}
