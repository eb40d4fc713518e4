// The `graft` module, and the embedded Lua modules behind some of its members.
#include "script/source.h"

#define ENTRY(name) void bind_##name(lua_State *L);
#include "bindings.inc"
#undef ENTRY

void push_internal(lua_State *L) {
  push_table(L, TABLE_INTERNAL);
}

void add_lazy_members(lua_State *L, const char *module, const char *const *names) {
  push_table(L, TABLE_LAZY);
  for (const char *const *name = names; *name; name++) {
    lua_pushstring(L, module);
    lua_setfield(L, -2, *name);
  }
  lua_pop(L, 1);
}

void add_functions_if(lua_State *L, bool condition, const luaL_Reg *functions) {
  if (condition) {
    luaL_setfuncs(L, functions, 0);
    return;
  }
  push_table(L, TABLE_LAZY);
  for (; functions->name; functions++) {
    lua_pushboolean(L, false);
    lua_setfield(L, -2, functions->name);
  }
  lua_pop(L, 1);
}

void push_library(lua_State *L, Str module) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  push_table(L, TABLE_LIBRARY);
  push_str(L, module);
  if (!lua_rawget(L, -2)) {
    const EmbeddedFile *file = find_embedded("lua", module);
    if (!file) raise_error(L, "there is no module %s", QUOTED(module));
    push_environment_for(L, ORIGIN_LIBRARY, NULL, 0);
    push_chunk(L, file->text, file->path, -1);
    lua_call(L, 0, 1);
    lua_replace(L, -3);
    lua_pop(L, 1);
    push_str(L, module);
    lua_pushvalue(L, -2);
    lua_rawset(L, -4);
  }
  lua_remove(L, -2);
}

bool is_module_member(lua_State *L, int index, bool *is_withheld) {
  const char *name = lua_tostring(L, index);
  push_table(L, TABLE_LAZY);
  int lazy = raw_field(L, -1, name);
  push_table(L, TABLE_MODULE);
  bool is_member = raw_field(L, -1, name) != LUA_TNIL || lazy == LUA_TSTRING;
  lua_pop(L, 4);
  *is_withheld = lazy == LUA_TBOOLEAN && !is_trusted(L);
  return is_member;
}

_Noreturn static void raise_unknown_member(lua_State *L) {
  Suggestion suggestion = {.wanted = check_str(L, 2)};
  suggest_key(L, 1, &suggestion);
  push_table(L, TABLE_LAZY);
  suggest_key(L, -1, &suggestion);
  raise_error(L, "graft has no member %s%s", QUOTED(suggestion.wanted), HINT(&suggestion));
}

static int load_member(lua_State *L) {
  push_table(L, TABLE_LAZY);
  lua_pushvalue(L, 2);
  int type = lua_rawget(L, -2);
  if (type == LUA_TBOOLEAN || lua_type(L, 2) != LUA_TSTRING) return 0;
  if (type == LUA_TNIL) raise_unknown_member(L);
  Str module = check_str(L, -1);
  push_library(L, module);
  if (!str_equal(str_drop(module, STR("graft.").size), check_str(L, 2))) {
    lua_pushvalue(L, 2);
    lua_gettable(L, -2);
  }
  if (lua_istable(L, -1) && !script_of(L)->is_guest) push_copy(L, -1);
  lua_pushvalue(L, 2);
  lua_pushvalue(L, -2);
  lua_rawset(L, 1);
  return 1;
}

static int next_member(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 2);
  return lua_next(L, 1) ? 2 : 0;
}

static int all_members(lua_State *L) {
  push_table(L, TABLE_LAZY);
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 2)) {
    lua_pushvalue(L, -2);
    lua_gettable(L, 1);
  }
  lua_pushcfunction(L, next_member);
  lua_pushvalue(L, 1);
  return 2;
}

static int load_library(lua_State *L) {
  push_library(L, check_str(L, 1));
  return 1;
}

static int first_upvalue(lua_State *L) {
  lua_pushvalue(L, lua_upvalueindex(1));
  return 1;
}

static void preload_table(lua_State *L, const char *name, EngineTable table) {
  push_table(L, table);
  lua_pushcclosure(L, first_upvalue, 1);
  lua_setfield(L, -2, name);
}

static void preload_library(lua_State *L) {
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  preload_table(L, "graft", TABLE_MODULE);
  preload_table(L, "graft.internal", TABLE_INTERNAL);
  for (const EmbeddedFile *file = embedded_files; file->path; file++) {
    Str path = str_from(file->path);
    if (!str_is(str_split(&path, '/'), "lua")) continue;
    push_str(L, str_take(path, path.size - STR(".lua").size));
    luaL_gsub(L, lua_tostring(L, -1), "/", ".");
    lua_pushcfunction(L, load_library);
    lua_rawset(L, -4);
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
}

void open_module(lua_State *L) {
  static const luaL_Reg metamethods[] = {
      {"__index", load_member}, {"__pairs", all_members}, {NULL, NULL}};
  push_table(L, TABLE_MODULE);
#define ENTRY(name) bind_##name(L);
#include "bindings.inc"
#undef ENTRY
  luaL_newlib(L, metamethods);
  lua_pushliteral(L, "graft");
  lua_setfield(L, -2, "__metatable");
  lua_setmetatable(L, -2);
  lua_pop(L, 1);
  if (is_trusted(L)) preload_library(L);
}
