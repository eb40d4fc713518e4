#include "script/params.h"

#include "eval/npy.h"
#include "format/text/decimal.h"
#include "io/file.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#define BLANKS STR(" \t\r\n")

const char *param_type_name(ParamType type) {
  static const char *const names[] = {"string", "integer", "number", "boolean", "list", "file"};
  return names[type];
}

static bool parse_boolean(Str text, bool *value) {
  static const char *const words[] = {"false", "true", "0", "1", "no", "yes", "off", "on"};
  for (size_t i = 0; i < COUNT_OF(words); i++) {
    *value = i % 2;
    if (text.size == strlen(words[i]) && strncasecmp(text.data, words[i], text.size) == 0)
      return true;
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

// Also as in 1e6 and 2.0, up to the size at which a double begins to skip whole numbers.
static bool parse_integer(Str text, int64_t *value) {
  double number;
  if (str_to_int(text, value)) return true;
  if (!parse_number(text, &number) || !(fabs(number) < 0x1p53)) return false;
  *value = (int64_t)number;
  return (double)*value == number;
}

// Without blanks at its ends, and without one of the `pairs` of marks that enclose it.
static Str unwrap(Str text, const char *pairs) {
  text = str_trim(text, BLANKS);
  for (; *pairs && text.size >= 2; pairs += 2)
    if (text.data[0] == pairs[0] && text.data[text.size - 1] == pairs[1])
      return (Str){text.data + 1, text.size - 2};
  return text;
}

// The items of all the settings of one key, in the order in which they were given.
static bool parse_list(Arena *arena, const Setting *last, Param *param) {
  size_t room = 0;
  for (const Setting *at = last; at; at = at->earlier, room++)
    for (size_t i = 0; i < at->value.size; i++) room += at->value.data[i] == ',';
  Str *items = ARENA_NEW(arena, Str, room);
  if (!items) return false;
  for (const Setting *at = last; at; at = at->earlier) {
    for (Str text = unwrap(at->value, "[](){}"); text.size;) {
      size_t comma = str_find_last(text, ',');
      bool is_first = comma == text.size;
      Str item = unwrap(str_drop(text, is_first ? 0 : comma + 1), "''\"\"");
      if (item.size) items[room - ++param->item_count] = item;
      text.size = is_first ? 0 : comma;
    }
  }
  param->items = items + room - param->item_count;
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

static bool parse_tensors(Arena *arena, const Setting *last, Param *param) {
  for (const Setting *at = last; at; at = at->earlier) param->item_count++;
  Str *items = ARENA_NEW(arena, Str, param->item_count);
  param->items = items;
  size_t index = param->item_count;
  for (const Setting *at = last; at && !failed(arena->context); at = at->earlier) {
    Param item = {.text = at->value};
    if (!at->is_contents && str_ends_with(at->value, STR(".npy")) &&
        read_file(arena, at->value, &item) && !str_starts_with(item.text, NPY_MAGIC))
      fail(arena->context, STATUS_BAD_INPUT, "%s is not a .npy file", QUOTED(at->value));
    items[--index] = item.text;
  }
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

void param_print_range(Buffer *out, ParamRange range) {
  if (isinf(range.maximum))
    buffer_format(out, "at least %.15g", range.minimum);
  else if (isinf(range.minimum))
    buffer_format(out, "at most %.15g", range.maximum);
  else
    buffer_format(out, "from %.15g to %.15g", range.minimum, range.maximum);
}

static bool check_range(Context *context, Str owner, const char *name, ParamRange range,
                        double value) {
  if (!range.is_set || (value >= range.minimum && value <= range.maximum)) return true;
  Buffer allowed = {.context = context};
  param_print_range(&allowed, range);
  fail(context, STATUS_USAGE, "%.*s: %s must be %.*s, not %.15g", (int)owner.size, owner.data, name,
       (int)allowed.size, allowed.data, value);
  buffer_free(&allowed);
  return false;
}

bool params_check_order(Context *context, Str owner, const ParamSpec *specs, const Param *params,
                        size_t count) {
  for (size_t i = 0; i < count; i++) {
    for (size_t j = 0; specs[i].below && params[i].is_set && j < count; j++) {
      if (!params[j].is_set || strcmp(specs[j].name, specs[i].below) != 0) continue;
      ParamRange range = {true, specs[i].range.is_set ? specs[i].range.minimum : -INFINITY,
                          (double)params[j].integer - 1};
      check_range(context, owner, specs[i].name, range, (double)params[i].integer);
    }
  }
  return !failed(context);
}

bool param_check(Context *context, Str owner, const ParamSpec *spec, const Param *param) {
  if (!param->is_set) return true;
  double value = spec->type == PARAM_INTEGER ? (double)param->integer : param->number;
  if (!check_range(context, owner, spec->name, spec->range, value)) return false;
  if (!spec->choices) return true;
  char digits[24];
  snprintf(digits, sizeof digits, "%" PRId64, param->integer);
  if (spec->type == PARAM_STRING) check_choice(context, spec->choices, param->text);
  if (spec->type == PARAM_INTEGER) check_choice(context, spec->choices, str_from(digits));
  for (size_t i = 0; i < param->item_count; i++)
    check_choice(context, spec->choices, param->items[i]);
  return !failed(context) || within_param(context, owner, spec);
}

static bool parse(Arena *arena, ParamType type, Setting setting, Param *param) {
  Str text = setting.value, word = str_trim(text, BLANKS);
  const char *wanted = NULL;
  switch (type) {
  case PARAM_STRING: param->text = text; break;
  case PARAM_INTEGER:
    wanted = parse_integer(word, &param->integer) ? NULL : "a whole number";
    break;
  case PARAM_NUMBER: wanted = parse_number(word, &param->number) ? NULL : "a number"; break;
  case PARAM_BOOLEAN: wanted = parse_boolean(word, &param->boolean) ? NULL : "true or false"; break;
  case PARAM_LIST: return parse_list(arena, &setting, param);
  case PARAM_FILE: param->text = text; return setting.is_contents || read_file(arena, text, param);
  }
  return !wanted || fail(arena->context, STATUS_USAGE, "%s is not %s", QUOTED(text), wanted);
}

bool param_parse(Arena *arena, Str owner, const ParamSpec *spec, Setting setting, Param *param) {
  *param = (Param){.is_set = true};
  bool is_parsed = spec->holds_tensors ? parse_tensors(arena, &setting, param)
                                       : parse(arena, spec->type, setting, param);
  if (!is_parsed) return within_param(arena->context, owner, spec);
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
  Setting *linked = ARENA_NEW(arena, Setting, setting_count);
  for (size_t i = 0; i < spec_count && !failed(arena->context); i++) {
    const Setting *last = NULL;
    for (size_t j = 0; j < setting_count; j++) {
      if (!str_is(settings[j].key, specs[i].name)) continue;
      linked[j] = settings[j];
      linked[j].earlier = last;
      last = &linked[j];
    }
    if (last)
      param_parse(arena, owner, &specs[i], *last, &params[i]);
    else
      param_default(arena, owner, &specs[i], &params[i]);
  }
  if (failed(arena->context)) return NULL;
  return params_check_order(arena->context, owner, specs, params, spec_count) ? params : NULL;
}
