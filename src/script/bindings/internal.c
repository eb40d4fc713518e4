// What the embedded Lua modules need, and rule files do not get.
#include "script/engine.h"

static void push_sorted_keys(lua_State *L, int index, Arena *arena) {
  size_t count;
  const Str *names = sorted_keys(L, index, arena, &count);
  push_strs(L, names, count);
}

// A table from each class's name to the sorted names of its members.
static int members(lua_State *L) {
  Arena *arena = &push_scratch(L)->arena;
  lua_newtable(L);
  push_all_members(L);
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    lua_pushvalue(L, -2);
    push_sorted_keys(L, -2, arena);
    lua_rawset(L, -6);
  }
  lua_pop(L, 1);
  return 1;
}

static int op_names(lua_State *L) {
  size_t count = 0;
  const Str *names = registry_names(registry_of(L), &push_scratch(L)->arena, &count);
  check_context(L);
  push_strs(L, names, count);
  return 1;
}

// Like `error`, but at the line of the innermost code outside the library.
static int raise_at_caller(lua_State *L) {
  raise_error(L, "%s", check_str(L, 1).data);
}

BINDINGS(internal) {
  static const luaL_Reg functions[] = {
      {"members", members}, {"op_names", op_names}, {"raise", raise_at_caller}, {0}};
  push_internal(L);
  luaL_setfuncs(L, functions, 0);
  lua_pop(L, 1);
}
