// Runs a Lua script, as `lua SCRIPT ARGUMENT...` or `lua -e TEXT` does. A sanitized Lua module can
// be loaded only by a sanitized program, which the system's interpreter is not.
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>
#include <string.h>

static int run(lua_State *L, int count, char **words) {
  lua_newtable(L);
  for (int i = 0; i < count; i++) {
    lua_pushstring(L, words[i]);
    lua_rawseti(L, -2, i - 1);
  }
  lua_setglobal(L, "arg");
  if (count == 3 && strcmp(words[1], "-e") == 0) return luaL_dostring(L, words[2]);
  if (luaL_loadfile(L, words[1]) != LUA_OK) return 1;
  luaL_checkstack(L, count, NULL);
  for (int i = 2; i < count; i++) lua_pushstring(L, words[i]);
  return lua_pcall(L, count - 2, 0, 0) != LUA_OK;
}

int main(int count, char **words) {
  lua_State *L = count > 1 ? luaL_newstate() : NULL;
  if (!L) return 2;
  luaL_openlibs(L);
  int status = run(L, count, words);
  if (status) fprintf(stderr, "lua: %s\n", luaL_tolstring(L, -1, NULL));
  lua_close(L);
  return status;
}
