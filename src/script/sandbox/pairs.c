// Lua's own `pairs` goes in an order that changes from run to run, and a rule's output would too.
#include "script/sandbox/guards.h"

#include <stdlib.h>

typedef struct {
  enum { KEY_NUMBER, KEY_STRING, KEY_BOOLEAN, KEY_OBJECT } kind;
  double number;
  int64_t exact; // Tells apart the integers that round to the same number.
  Str text;
  lua_Integer position; // In the order of `next`.
} Key;

static Key read_key(lua_State *L, int index) {
  switch (lua_type(L, index)) {
  case LUA_TNUMBER:
    return (Key){KEY_NUMBER, .number = lua_tonumber(L, index), .exact = lua_tointeger(L, index)};
  case LUA_TSTRING: return (Key){KEY_STRING, .text = check_str(L, index)};
  case LUA_TBOOLEAN: return (Key){KEY_BOOLEAN, .exact = lua_toboolean(L, index)};
  default: return (Key){KEY_OBJECT, .exact = handle_rank(L, index)};
  }
}

static int compare_keys(const void *a, const void *b) {
  const Key *left = a, *right = b;
  if (left->kind != right->kind) return left->kind < right->kind ? -1 : 1;
  if (left->kind == KEY_STRING) return str_compare(left->text, right->text);
  if (left->number != right->number) return left->number < right->number ? -1 : 1;
  return COMPARE(left->exact, right->exact);
}

enum { TABLE = 1, KEYS, ORDER, DONE };

// Skips the keys that have been cleared on the way.
static int next_in_order(lua_State *L) {
  Script *script = script_of(L);
  const Key *order = lua_touserdata(L, lua_upvalueindex(ORDER));
  lua_Integer count = (lua_Integer)(lua_rawlen(L, lua_upvalueindex(ORDER)) / sizeof *order);
  for (lua_Integer done = lua_tointeger(L, lua_upvalueindex(DONE)); done < count;) {
    lua_rawgeti(L, lua_upvalueindex(KEYS), order[done++].position);
    lua_pushinteger(L, done);
    lua_replace(L, lua_upvalueindex(DONE));
    lua_pushvalue(L, -1);
    if (lua_rawget(L, lua_upvalueindex(TABLE))) return 2;
    lua_pop(L, 2);
    meter_spend(script, L);
  }
  return 0;
}

// Whether `next` gives 1, 2, 3 and so on.
static bool is_in_order(lua_State *L, Script *script) {
  lua_Integer expected = 1;
  for (lua_pushnil(L); lua_next(L, TABLE); lua_pop(L, 1)) {
    meter_spend(script, L);
    if (lua_isinteger(L, -2) && lua_tointeger(L, -2) == expected++) continue;
    lua_pop(L, 2);
    return false;
  }
  return true;
}

static size_t push_keys(lua_State *L, Script *script) {
  lua_Integer count = 0;
  lua_newtable(L);
  for (lua_pushnil(L); lua_next(L, TABLE); lua_pop(L, 1)) {
    meter_spend(script, L);
    lua_pushvalue(L, -2);
    lua_rawseti(L, KEYS, ++count);
  }
  return (size_t)count;
}

int ordered_pairs(lua_State *L) {
  Script *script = script_of(L);
  luaL_checkany(L, TABLE);
  bool has_own_order = luaL_getmetafield(L, TABLE, "__pairs") != LUA_TNIL;
  lua_settop(L, TABLE);
  if (has_own_order || !lua_istable(L, TABLE) || is_in_order(L, script)) return call_original(L);

  size_t count = push_keys(L, script);
  Key *order = lua_newuserdatauv(L, count * sizeof *order, 0);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, KEYS, (lua_Integer)i + 1);
    order[i] = read_key(L, -1);
    order[i].position = (lua_Integer)i + 1;
    lua_pop(L, 1);
  }
  qsort(order, count, sizeof *order, compare_keys);
  lua_pushinteger(L, 0);
  lua_pushcclosure(L, next_in_order, DONE);
  return 1;
}
