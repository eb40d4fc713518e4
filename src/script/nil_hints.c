// Lua says only that a name was nil, and for an undefined global not even that. These messages say
// why, where graft can tell.
#include "script/engine.h"

static bool is_left_out_of_sandbox(Str name) {
  static const char *const names[] = {"io",       "os",   "debug", "package",  "dofile",
                                      "loadfile", "dump", "save",  "serialize"};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (str_is(name, names[i])) return true;
  return false;
}

// From "attempt to index a nil value (global 'os')"; empty for another message.
static Str nil_name(Str message, bool *is_global) {
  size_t start = str_find_last(message, '(');
  if (!str_ends_with(str_take(message, start), STR("a nil value ")) ||
      !str_ends_with(message, STR("')")))
    return STR("");
  Str rest = str_drop(message, start);
  Str kind = str_split(&rest, '\'');
  *is_global = str_is(kind, "(global ");
  return *is_global || str_is(kind, "(field ") || str_is(kind, "(method ") ? str_split(&rest, '\'')
                                                                           : STR("");
}

static void push_hint(lua_State *L, Str name, bool is_global) {
  const char *text = lua_pushlstring(L, name.data, name.size);
  bool is_withheld, is_member = is_module_member(L, -1, &is_withheld);
  if (is_withheld || (!is_trusted(L) && is_left_out_of_sandbox(name)))
    lua_pushfstring(L, "; the sandbox has no %s, and --trust lifts it", text);
  else if (is_global && str_is(name, "graft"))
    lua_pushliteral(L, "; is `local graft = require \"graft\"` missing?");
  else if (is_global && is_member)
    lua_pushfstring(L, "; did you mean graft.%s?", text);
  else if (is_global && registry_find(registry_of(L), name))
    lua_pushfstring(L, "; did you mean graft.op.%s?", text);
  else
    lua_pushliteral(L, "");
  lua_remove(L, -2);
}

void explain_nil(lua_State *L) {
  bool is_global = false;
  Str name = nil_name(check_str(L, -1), &is_global);
  if (!name.size) return;
  push_hint(L, name, is_global);
  lua_concat(L, 2);
}

// Offers the variables that the code which is reading a global can see.
static void suggest_variable(lua_State *L, Suggestion *suggestion) {
  lua_Debug call;
  const char *name;
  suggest_key(L, 1, suggestion);
  for (int i = 1; lua_getstack(L, 1, &call) && (name = lua_getlocal(L, &call, i)); i++) {
    suggestion_offer(suggestion, str_from(name));
    lua_pop(L, 1);
  }
}

// Its upvalue holds the names that the file has assigned, if only nil.
static int read_absent_global(lua_State *L) {
  lua_pushvalue(L, 2);
  bool was_assigned = lua_rawget(L, lua_upvalueindex(1));
  if (was_assigned || lua_type(L, 2) != LUA_TSTRING) return 0;
  Suggestion suggestion = {.wanted = check_str(L, 2)};
  if (is_trusted(L) && lua_getglobal(L, suggestion.wanted.data)) return 1;
  if (is_left_out_of_sandbox(suggestion.wanted)) return 0; // A file may test for these.
  suggest_variable(L, &suggestion);
  push_hint(L, suggestion.wanted, true);
  raise_error(L, "the global %s is not defined%s", QUOTED(suggestion.wanted),
              check_str(L, -1).size ? lua_tostring(L, -1) : HINT(&suggestion));
}

static int define_global(lua_State *L) {
  lua_pushvalue(L, 2);
  lua_pushboolean(L, true);
  lua_rawset(L, lua_upvalueindex(1));
  lua_rawset(L, 1);
  return 0;
}

void make_globals_strict(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"__index", read_absent_global}, {"__newindex", define_global}, {0}};
  luaL_newlibtable(L, methods);
  lua_newtable(L);
  luaL_setfuncs(L, methods, 1);
  lua_setmetatable(L, -2);
}
