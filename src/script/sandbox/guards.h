// Lua's standard library as an engine's own state has it. A count hook sees only Lua instructions,
// so whatever can loop in C, or run Lua with hooks off, is wrapped or replaced.
#pragma once

#include "script/engine.h"

// Sets up the global table: all of Lua if the engine is trusted, and otherwise the sandbox.
void open_guarded_libraries(lua_State *L);
// The sandbox's `load`. Its upvalue is the globals that chunks get by default.
int guarded_load(lua_State *L);
// Goes on as the function that the running guard stands for, which is its upvalue.
int call_original(lua_State *L);
// `pairs`, in order of key.
int ordered_pairs(lua_State *L);
// Starts math.random's sequence again.
void reseed_random(lua_State *L);

extern const luaL_Reg guarded_string_functions[], guarded_table_functions[];
