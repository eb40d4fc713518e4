// Reads `params = { key = { type, default, doc, choices, optional, minimum, maximum, below } }`.
#include "format/text/decimal.h"
#include "script/step.h"

enum { MOST_PARAMS = 256 };

static const char *keep(lua_State *L, Arena *arena, Str text) {
  if (str_find(text, '\0') < text.size) raise_error(L, "a declaration cannot hold a NUL byte");
  text = arena_copy(arena, text);
  check_context(L);
  return text.data;
}

static ParamType type_of_default(lua_State *L, int declaration) {
  int type = raw_field(L, declaration, "default");
  bool is_integer = lua_isinteger(L, -1);
  lua_pop(L, 1);
  switch (type) {
  case LUA_TNUMBER: return is_integer ? PARAM_INTEGER : PARAM_NUMBER;
  case LUA_TBOOLEAN: return PARAM_BOOLEAN;
  case LUA_TTABLE: return PARAM_LIST;
  default: return PARAM_STRING;
  }
}

static ParamType read_type(lua_State *L, int declaration) {
  if (!raw_field(L, declaration, "type") && !lua_rawgeti(L, declaration, 1))
    return type_of_default(L, declaration);
  Suggestion suggestion = {.wanted = check_str(L, -1)};
  for (ParamType type = PARAM_STRING; type <= PARAM_FILE; type++) {
    if (str_is(suggestion.wanted, param_type_name(type))) return type;
    suggestion_offer(&suggestion, str_from(param_type_name(type)));
  }
  raise_error(L, "a parameter is a string, integer, number, boolean, list or file, not %s%s",
              QUOTED(suggestion.wanted), HINT(&suggestion));
}

// The value on top of the stack, as it would be typed.
static void append_scalar(lua_State *L, Buffer *out) {
  char digits[DECIMAL_CAPACITY];
  if (lua_isinteger(L, -1))
    buffer_format(out, "%lld", (long long)lua_tointeger(L, -1));
  else if (lua_type(L, -1) == LUA_TNUMBER)
    buffer_append(out, (Str){digits, decimal_print_double(digits, lua_tonumber(L, -1))});
  else if (lua_isboolean(L, -1))
    buffer_append(out, lua_toboolean(L, -1) ? STR("true") : STR("false"));
  else
    buffer_append(out, check_str(L, -1));
}

static const char *read_as_text(lua_State *L, Arena *arena, Buffer *text, int declaration,
                                const char *key) {
  int type = raw_field(L, declaration, key);
  if (type == LUA_TNIL) return NULL;
  text->size = 0;
  if (type != LUA_TTABLE) append_scalar(L, text);
  size_t count = type == LUA_TTABLE ? check_list(L, -1, key, NULL) : 0;
  for (size_t i = 1; i <= count; i++) {
    if (i > 1) buffer_push(text, ',');
    size_t start = text->size;
    lua_rawgeti(L, -1, (lua_Integer)i);
    append_scalar(L, text);
    check_context(L);
    if (str_contains(str_drop(buffer_str(text), start), STR(",")))
      raise_error(L, "an item of '%s' cannot hold a comma", key);
    lua_pop(L, 1);
  }
  check_context(L);
  return keep(L, arena, buffer_str(text));
}

static void check_spec(lua_State *L, Arena *arena, const Step *step, const ParamSpec *spec) {
  // Otherwise a rule file could name any file on the machine, and be handed its bytes.
  if (spec->type == PARAM_FILE && spec->default_text)
    raise_error(L, "the file parameter '%s' cannot have a default", spec->name);
  bool can_choose =
      spec->type == PARAM_STRING || spec->type == PARAM_INTEGER || spec->type == PARAM_LIST;
  if (spec->choices && !can_choose)
    raise_error(L, "the %s parameter '%s' cannot have choices", param_type_name(spec->type),
                spec->name);
  if (spec->range.is_set && spec->type != PARAM_INTEGER && spec->type != PARAM_NUMBER)
    raise_error(L, "the %s parameter '%s' cannot have a minimum or a maximum",
                param_type_name(spec->type), spec->name);
  Param param;
  if (spec->default_text && !param_default(arena, step->name, spec, &param)) raise_pending(L);
}

static void check_below(lua_State *L, const ParamSpec *spec, const ParamSpec *specs, size_t count) {
  for (const ParamSpec *other = specs; other < specs + count; other++)
    if (other != spec && strcmp(other->name, spec->below) == 0 && other->type == PARAM_INTEGER &&
        spec->type == PARAM_INTEGER)
      return;
  raise_error(L, "parameter '%s' is to be below %s, so both must be integer parameters", spec->name,
              QUOTED(str_from(spec->below)));
}

static void read_bound(lua_State *L, int declaration, const char *key, ParamSpec *spec,
                       double *bound) {
  int type = raw_field(L, declaration, key);
  if (type == LUA_TNIL) return;
  if (type != LUA_TNUMBER)
    raise_error(L, "the %s of parameter '%s' must be a number, not a %s", key, spec->name,
                type_name_at(L, -1));
  spec->range.is_set = true;
  *bound = lua_tonumber(L, -1);
}

static void read_spec(lua_State *L, Arena *arena, Buffer *text, ParamSpec *spec) {
  static const char *const options[] = {"type",    "default", "doc",   "choices", "optional",
                                        "minimum", "maximum", "below", NULL};
  int declaration = lua_gettop(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  const char *what = lua_pushfstring(L, "parameter '%s'", spec->name);
  if (check_list(L, declaration, what, options) > 1)
    raise_error(L, "%s must name its options, as in { type = \"integer\", default = 1 }", what);
  spec->type = read_type(L, declaration);
  spec->doc = raw_field(L, declaration, "doc") ? keep(L, arena, check_str(L, -1)) : "";
  spec->default_text = read_as_text(L, arena, text, declaration, "default");
  spec->choices = read_as_text(L, arena, text, declaration, "choices");
  spec->range = (ParamRange){.minimum = -INFINITY, .maximum = INFINITY};
  read_bound(L, declaration, "minimum", spec, &spec->range.minimum);
  read_bound(L, declaration, "maximum", spec, &spec->range.maximum);
  if (raw_field(L, declaration, "below")) spec->below = keep(L, arena, check_str(L, -1));
  raw_field(L, declaration, "optional");
  spec->is_optional = lua_toboolean(L, -1);
  lua_settop(L, declaration);
}

// Called with a step and its `params`.
static int declare_params(lua_State *L) {
  Step *step = lua_touserdata(L, 1);
  if (!lua_istable(L, 2)) raise_error(L, "params must be a table, not a %s", type_name_at(L, 2));
  Arena *arena = push_arena(L);
  step_anchor(L, 1);
  Scratch *scratch = push_scratch(L);
  size_t count;
  const Str *names = sorted_keys(L, 2, &scratch->arena, &count);
  if (count > MOST_PARAMS) raise_error(L, "a step has a limit of %d parameters", MOST_PARAMS);
  ParamSpec *specs = ARENA_NEW(arena, ParamSpec, count);
  check_context(L);
  for (size_t i = 0; i < count; i++) {
    if (!names[i].size || str_contains(names[i], STR(".")) || str_contains(names[i], STR("=")))
      raise_error(L, "%s cannot be a parameter's name", QUOTED(names[i]));
    specs[i].name = keep(L, arena, names[i]);
    raw_field(L, 2, specs[i].name);
    read_spec(L, arena, &scratch->text, &specs[i]);
    check_spec(L, &scratch->arena, step, &specs[i]);
    lua_pop(L, 1);
  }
  for (size_t i = 0; i < count; i++)
    if (specs[i].below) check_below(L, &specs[i], specs, count);
  step->params = specs;
  step->param_count = count;
  return 0;
}

void step_declare(lua_State *L, Step *step, int options) {
  int index = lua_gettop(L);
  if (raw_field(L, options, "doc")) step->doc = step_keep_text(L, index, check_str(L, -1));
  lua_pushcfunction(L, declare_params);
  lua_pushvalue(L, index);
  if (raw_field(L, options, "params")) lua_call(L, 2, 0);
  lua_settop(L, index);
}
