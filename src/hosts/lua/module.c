// The Lua C module. It uses the Lua of the interpreter that loads it.
#include "graft.h"

GRAFT_API int luaopen_graft(struct lua_State *state);

int luaopen_graft(struct lua_State *state) {
  return graft_open_lua(state);
}
