// The Lua functions that a declared op brings along.
#pragma once

#include "script/bindings.h"

// Pushes a table of the attributes that the node's op defines, with their defaults.
void push_defined_attrs(lua_State *L, Arena *arena, const Node *node);
// Keeps the `compute` function of the declaration at index 1, if it has one, for the op `name`.
ComputeFunction keep_compute_function(lua_State *L, const char *name);
