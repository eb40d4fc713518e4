// The Lua C module. It uses the Lua of the interpreter that loads it.
#include "graft.h"

#include <lua.h>

GRAFT_API int luaopen_graft(lua_State *state);
GRAFT_API int luaopen_graft_testing(lua_State *state);

int luaopen_graft(lua_State *state) {
  return graft_open_lua(state);
}

// For a spec that requires "graft.testing" before "graft".
int luaopen_graft_testing(lua_State *state) {
  graft_open_lua(state);
  lua_getfield(state, -1, "testing");
  return 1;
}
