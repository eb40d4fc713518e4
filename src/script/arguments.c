// How arguments, from Lua or from the host's settings, reach the steps that declare them.
#include "eval/npy.h"
#include "script/step.h"
#include "script/tensor.h"

// Whether the key starts with `name` and a dot; if so it loses them.
static bool take_qualifier(Str *key, Str name) {
  if (!name.size || key->size <= name.size || !str_starts_with(*key, name) ||
      key->data[name.size] != '.')
    return false;
  *key = str_drop(*key, name.size + 1);
  return true;
}

static bool take_step_name(Str *key, const Step *step) {
  return (step->is_named && take_qualifier(key, step->name)) || take_qualifier(key, step->file);
}

static bool has_qualified_key(lua_State *L, int arguments, const Step *step) {
  for (lua_pushnil(L); lua_next(L, arguments); lua_pop(L, 1)) {
    Str key = lua_type(L, -2) == LUA_TSTRING ? check_str(L, -2) : STR("");
    if (!take_step_name(&key, step)) continue;
    lua_pop(L, 2);
    return true;
  }
  return false;
}

// Copies the arguments into the table on top of the stack. Those that name the step come last.
static void overlay(lua_State *L, int arguments, const Step *step) {
  if (!lua_istable(L, arguments)) return;
  copy_entries(L, arguments);
  if (!has_qualified_key(L, arguments, step)) return;
  for (lua_pushnil(L); lua_next(L, arguments); lua_pop(L, 1)) {
    Str key = lua_type(L, -2) == LUA_TSTRING ? check_str(L, -2) : STR("");
    if (!take_step_name(&key, step)) continue;
    push_str(L, key);
    lua_pushvalue(L, -2);
    lua_rawset(L, -5);
  }
}

void push_scoped_arguments(lua_State *L, int step, int arguments) {
  enum { USUAL_COUNT = 8 };
  arguments = lua_absindex(L, arguments);
  const Step *owner = lua_touserdata(L, step);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  bool has_own = lua_getiuservalue(L, step, STEP_ARGUMENTS);
  int own = lua_gettop(L);
  if (!has_own && !(lua_istable(L, arguments) && has_qualified_key(L, arguments, owner))) {
    lua_copy(L, arguments, own);
    return;
  }
  lua_createtable(L, 0, USUAL_COUNT);
  overlay(L, own, owner);
  overlay(L, arguments, owner);
  lua_replace(L, own);
}

static void read_setting(lua_State *L, Arena *arena, const Step *step, const ParamSpec *spec,
                         Param *param) {
  SettingValue *value = lua_touserdata(L, -1);
  bool is_file = spec->type == PARAM_FILE;
  if (is_file && value->contents.data)
    *param = (Param){.is_set = true, .text = value->contents};
  else if (param_parse(is_file ? value->arena : arena, step->name, spec, value->setting, param) &&
           is_file)
    value->contents = param->text;
}

// The value on top of the stack reaches the step as the bytes of a .npy file.
static void read_tensor(lua_State *L, Arena *arena, Param *param) {
  bool is_real = lua_type(L, -1) == LUA_TNUMBER && !lua_isinteger(L, -1);
  const Tensor *tensor = convert_to_tensor(L, lua_gettop(L), is_real ? DT_DOUBLE : DT_INVALID);
  Buffer bytes = {.context = arena->context};
  Str *item = ARENA_NEW(arena, Str, 1);
  if (item && npy_encode(&bytes, tensor)) *item = arena_copy(arena, buffer_str(&bytes));
  buffer_free(&bytes);
  *param = (Param){.is_set = true, .items = item, .item_count = 1};
}

static bool read_items(lua_State *L, Arena *arena, Param *param) {
  param->item_count = check_list(L, -1, "a list parameter", NULL);
  Str *items = ARENA_NEW(arena, Str, param->item_count);
  check_context(L);
  param->items = items;
  for (size_t i = 0; i < param->item_count; i++) {
    bool is_string = lua_rawgeti(L, -1, (lua_Integer)i + 1) == LUA_TSTRING;
    if (is_string) items[i] = arena_copy(arena, check_str(L, -1));
    lua_pop(L, 1);
    if (!is_string) return false;
  }
  return true;
}

// False when the value on top of the stack is of another type. A string is a file's bytes, and
// never its path.
static bool read_lua_value(lua_State *L, Arena *arena, ParamType type, Param *param) {
  int given = lua_type(L, -1), is_integer = false;
  *param = (Param){.is_set = true};
  switch (type) {
  case PARAM_INTEGER:
    param->integer = lua_tointegerx(L, -1, &is_integer);
    return given == LUA_TNUMBER && is_integer;
  case PARAM_NUMBER: param->number = lua_tonumber(L, -1); return given == LUA_TNUMBER;
  case PARAM_BOOLEAN: param->boolean = lua_toboolean(L, -1); return given == LUA_TBOOLEAN;
  case PARAM_LIST: return given == LUA_TTABLE && read_items(L, arena, param);
  default:
    if (given == LUA_TSTRING) param->text = check_str(L, -1);
    return given == LUA_TSTRING;
  }
}

static void resolve(lua_State *L, Arena *arena, const Step *step, const ParamSpec *spec,
                    int arguments, bool are_final, Param *param) {
  int given = lua_istable(L, arguments) ? raw_field(L, arguments, spec->name) : LUA_TNONE;
  if (given == LUA_TNONE || given == LUA_TNIL) {
    if (are_final) param_default(arena, step->name, spec, param);
  } else if (given == LUA_TLIGHTUSERDATA && !script_of(L)->is_guest) {
    read_setting(L, arena, step, spec, param);
  } else if (given == LUA_TSTRING && spec->type == PARAM_LIST) {
    param_parse(arena, step->name, spec, (Setting){.value = check_str(L, -1), .is_contents = true},
                param);
  } else if (spec->holds_tensors) {
    read_tensor(L, arena, param);
  } else if (read_lua_value(L, arena, spec->type, param)) {
    param_check(arena->context, step->name, spec, param);
  } else {
    raise_error(L, "parameter '%s' of %s: expected %s, got %s", spec->name, QUOTED(step->name),
                spec->type == PARAM_LIST ? "a list of strings" : param_type_name(spec->type),
                type_name_at(L, -1));
  }
  check_context(L);
  if (given != LUA_TNONE) lua_pop(L, 1);
}

static Param *resolve_all(lua_State *L, Arena *arena, const Step *step, int arguments,
                          bool are_final) {
  Param *params = ARENA_NEW(arena, Param, step->param_count);
  check_context(L);
  for (size_t i = 0; i < step->param_count; i++)
    resolve(L, arena, step, &step->params[i], arguments, are_final, &params[i]);
  if (!params_check_order(arena->context, step->name, step->params, params, step->param_count))
    raise_pending(L);
  return params;
}

static bool is_from_host(lua_State *L, Str text) {
  const Run *run = script_of(L)->run;
  if (!run) return false;
  bool is_given = false;
  lua_rawgeti(L, LUA_REGISTRYINDEX, run->settings);
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
    is_given |= str_equal(((const SettingValue *)lua_touserdata(L, -1))->setting.value, text);
  lua_pop(L, 1);
  return is_given;
}

Param *resolve_params(lua_State *L, Arena *arena, const Step *step, int arguments) {
  Param *params = resolve_all(L, arena, step, lua_absindex(L, arguments), true);
  for (size_t i = 0; i < step->param_count && !is_trusted(L); i++)
    if (step->params[i].is_path && params[i].is_set && !is_from_host(L, params[i].text))
      raise_error(L, "a rule file cannot choose the files that %s reads: give -D %s=, or --trust",
                  QUOTED(step->name), step->params[i].name);
  return params;
}

static void push_param(lua_State *L, ParamType type, const Param *param) {
  switch (type) {
  case PARAM_INTEGER: lua_pushinteger(L, param->integer); break;
  case PARAM_NUMBER: lua_pushnumber(L, param->number); break;
  case PARAM_BOOLEAN: lua_pushboolean(L, param->boolean); break;
  case PARAM_LIST: push_strs(L, param->items, param->item_count); break;
  default: push_str(L, param->text);
  }
}

void push_params(lua_State *L, const Step *step, const Param *params) {
  lua_createtable(L, 0, (int)step->param_count);
  for (size_t i = 0; i < step->param_count; i++) {
    if (!params[i].is_set) continue;
    push_param(L, step->params[i].type, &params[i]);
    lua_setfield(L, -2, step->params[i].name);
  }
  push_table(L, TABLE_FORWARDS);
  lua_setmetatable(L, -2);
}

// What a key that nothing declares might have meant.
typedef struct {
  Suggestion param, step;
  bool step_exists, has_bare_function;
} KeyHints;

static void offer_step(KeyHints *hints, Str name) {
  suggestion_offer(&hints->step, name);
  hints->step_exists |= str_equal(name, hints->step.wanted);
}

static void offer_names(KeyHints *hints, const Step *step, Str key) {
  if (step->is_named) offer_step(hints, step->name);
  if (step->file.size) offer_step(hints, step->file);
  hints->has_bare_function |= step->takes_anything;
  for (size_t i = 0; i < step->param_count && !str_contains(key, STR(".")); i++)
    suggestion_offer(&hints->param, str_from(step->params[i].name));
}

// Whether the step on top of the stack, or one inside it, takes the key. `hints` may be NULL.
static bool declares(lua_State *L, Str key, KeyHints *hints) {
  const Step *step = lua_touserdata(L, -1);
  meter_spend(script_of(L), L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  take_step_name(&key, step);
  if (hints) offer_names(hints, step, key);
  bool is_declared = false;
  for (size_t i = 0; i < step->param_count; i++) is_declared |= str_is(key, step->params[i].name);
  for (size_t i = 0; i < step->part_count && !is_declared; i++) {
    push_step_part(L, -1, i);
    is_declared = declares(L, key, hints);
    lua_pop(L, 1);
  }
  return is_declared;
}

static void check_key(lua_State *L, Str key, ArgumentUse use) {
  if (declares(L, key, NULL)) return;
  size_t dot = str_find_last(key, '.');
  bool is_qualified = dot < key.size;
  KeyHints hints = {.param.wanted = is_qualified ? str_drop(key, dot + 1) : key,
                    .step.wanted = str_take(key, dot)};
  declares(L, key, &hints);
  if (is_qualified && !hints.step_exists)
    fail(context_of(L), STATUS_USAGE, "the parameter %s is for a step %s, but there is none%s",
         QUOTED(key), QUOTED(hints.step.wanted), HINT(&hints.step));
  bool explains = hints.has_bare_function && !hints.param.best.size;
  const Step *step = lua_touserdata(L, -1);
  const char *owner = use == ARGUMENTS_FOR_PLAN
                          ? "no step declares the"
                          : lua_pushfstring(L, "%s has no", QUOTED(step->name));
  fail(context_of(L), STATUS_USAGE, "%s parameter %s%s%s", owner, QUOTED(key), HINT(&hints.param),
       explains ? "; a function gets parameters by declaring them with graft.pass" : "");
  raise_pending(L);
}

static void check_values_of(lua_State *L, Arena *arena, int arguments, bool are_final) {
  int index = lua_gettop(L);
  const Step *step = lua_touserdata(L, index);
  meter_spend(script_of(L), L);
  push_scoped_arguments(L, index, arguments);
  resolve_all(L, arena, step, index + 1, are_final);
  for (size_t i = 0; i < step->part_count; i++) {
    push_step_part(L, index, i);
    check_values_of(L, arena, index + 1, are_final);
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
}

// A step may hand its own parameters on, of which the next step takes what it declares.
static bool are_forwarded(lua_State *L, int arguments) {
  if (!lua_getmetatable(L, arguments)) return false;
  push_table(L, TABLE_FORWARDS);
  bool is_same = lua_rawequal(L, -1, -2);
  lua_pop(L, 2);
  return is_same;
}

static int check_all(lua_State *L) {
  enum { STEP = 1, ARGUMENTS, USE };
  ArgumentUse use = (ArgumentUse)lua_tointeger(L, USE);
  Arena *arena = &push_scratch(L)->arena;
  size_t count = 0;
  bool checks_keys = lua_istable(L, ARGUMENTS) && !are_forwarded(L, ARGUMENTS);
  const Str *keys = checks_keys ? sorted_keys(L, ARGUMENTS, arena, &count) : NULL;
  lua_pushvalue(L, STEP);
  for (size_t i = 0; i < count; i++) check_key(L, keys[i], use);
  if (use != ARGUMENTS_FOR_RUN) check_values_of(L, arena, ARGUMENTS, use == ARGUMENTS_FOR_PLAN);
  return 0;
}

void check_arguments(lua_State *L, int step, int arguments, ArgumentUse use) {
  step = lua_absindex(L, step);
  arguments = lua_absindex(L, arguments);
  const Step *owner = lua_touserdata(L, step);
  if (!lua_isnil(L, arguments) && !lua_istable(L, arguments))
    raise_expected(L, arguments, "a table of parameters");
  if (owner->takes_anything || (use != ARGUMENTS_FOR_PLAN && lua_isnil(L, arguments))) return;
  lua_pushcfunction(L, check_all);
  lua_pushvalue(L, step);
  lua_pushvalue(L, arguments);
  lua_pushinteger(L, use);
  lua_call(L, 3, 0);
}
