// The table functions that loop over a range. A sparse table or a __len can make that range as
// long as it likes without using memory, so each turn is metered.
#include "script/sandbox/guards.h"

#include <limits.h>

static lua_Integer checked_length(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  return luaL_len(L, 1);
}

// Copies `count` items of the table at index 1, also when the ranges overlap.
static void copy_items(lua_State *L, lua_Integer from, lua_Integer count, int target,
                       lua_Integer to) {
  Script *script = script_of(L);
  bool goes_backwards = to > from && lua_rawequal(L, 1, target) &&
                        (lua_Unsigned)to - (lua_Unsigned)from < (lua_Unsigned)count;
  for (lua_Integer done = 0; done < count; done++) {
    lua_Integer offset = goes_backwards ? count - 1 - done : done;
    meter_spend(script, L);
    lua_geti(L, 1, from + offset);
    lua_seti(L, target, to + offset);
  }
}

static int move(lua_State *L) {
  lua_Integer first = luaL_checkinteger(L, 2), last = luaL_checkinteger(L, 3);
  lua_Integer to = luaL_checkinteger(L, 4);
  int target = lua_isnoneornil(L, 5) ? 1 : 5;
  luaL_checktype(L, 1, LUA_TTABLE);
  luaL_checktype(L, target, LUA_TTABLE);
  if (last >= first) {
    lua_Integer span, end;
    bool overflows = __builtin_sub_overflow(last, first, &span) || span == LUA_MAXINTEGER;
    luaL_argcheck(L, !overflows, 3, "too many elements to move");
    luaL_argcheck(L, !__builtin_add_overflow(to, span, &end), 4, "destination wrap around");
    copy_items(L, first, span + 1, target, to);
  }
  lua_pushvalue(L, target);
  return 1;
}

static int insert(lua_State *L) {
  lua_Integer length = checked_length(L);
  luaL_argcheck(L, length >= 0 && length < LUA_MAXINTEGER, 1, "invalid length");
  lua_Integer position = length + 1;
  if (lua_gettop(L) == 3) {
    position = luaL_checkinteger(L, 2);
    luaL_argcheck(L, position >= 1 && position <= length + 1, 2, "position out of bounds");
    if (position <= length) copy_items(L, position, length - position + 1, 1, position + 1);
  } else if (lua_gettop(L) != 2) {
    return luaL_error(L, "wrong number of arguments to 'insert'");
  }
  lua_seti(L, 1, position);
  return 0;
}

static int remove_item(lua_State *L) {
  lua_Integer length = checked_length(L);
  lua_Integer position = luaL_optinteger(L, 2, length);
  luaL_argcheck(L, position == length || (position >= 1 && position - 1 <= length), 2,
                "position out of bounds");
  lua_geti(L, 1, position);
  if (position < length) copy_items(L, position + 1, length - position, 1, position);
  lua_pushnil(L);
  lua_seti(L, 1, position < length ? length : position);
  return 1;
}

static int concat(lua_State *L) {
  Script *script = script_of(L);
  lua_Integer length = checked_length(L);
  size_t separator_size;
  const char *separator = luaL_optlstring(L, 2, "", &separator_size);
  lua_Integer first = luaL_optinteger(L, 3, 1), last = luaL_optinteger(L, 4, length);
  luaL_Buffer text;
  luaL_buffinit(L, &text);
  for (lua_Integer i = first; i <= last; i++) {
    meter_spend(script, L);
    lua_geti(L, 1, i);
    if (!lua_isstring(L, -1))
      return luaL_error(L, "invalid value (%s) at index %I in table for 'concat'",
                        luaL_typename(L, -1), i);
    luaL_addvalue(&text);
    if (i == last) break;
    luaL_addlstring(&text, separator, separator_size);
  }
  luaL_pushresult(&text);
  return 1;
}

static int unpack(lua_State *L) {
  Script *script = script_of(L);
  lua_Integer first = luaL_optinteger(L, 2, 1);
  lua_Integer last = lua_isnoneornil(L, 3) ? luaL_len(L, 1) : luaL_checkinteger(L, 3);
  if (first > last) return 0;
  lua_Unsigned span = (lua_Unsigned)last - (lua_Unsigned)first;
  if (span >= INT_MAX / 2 || !lua_checkstack(L, (int)span + LUA_MINSTACK))
    return luaL_error(L, "too many results to unpack");
  for (int i = 0; i <= (int)span; i++) {
    meter_spend(script, L);
    lua_geti(L, 1, first + i);
  }
  return (int)span + 1;
}

enum { ORDER = 2, SOURCE, TARGET };

// Whether the value on top of the stack sorts before the one below it.
static bool top_sorts_first(lua_State *L) {
  if (lua_isnil(L, ORDER)) return lua_compare(L, -1, -2, LUA_OPLT);
  lua_pushvalue(L, ORDER);
  lua_pushvalue(L, -2);
  lua_pushvalue(L, -4);
  lua_call(L, 2, 1);
  bool is_first = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return is_first;
}

static void merge(lua_State *L, lua_Integer start, lua_Integer middle, lua_Integer end) {
  Script *script = script_of(L);
  lua_Integer left = start, right = middle;
  for (lua_Integer at = start; at < end; at++) {
    meter_spend(script, L);
    bool takes_right = left == middle;
    if (left < middle && right < end) {
      lua_rawgeti(L, SOURCE, left);
      lua_rawgeti(L, SOURCE, right);
      takes_right = top_sorts_first(L);
      lua_pop(L, 2);
    }
    lua_rawgeti(L, SOURCE, takes_right ? right++ : left++);
    lua_rawseti(L, TARGET, at);
  }
}

static lua_Integer at_most(lua_Integer value, lua_Integer limit) {
  return value < limit ? value : limit;
}

// A merge sort. Lua's own takes pivots from the clock, so that ties would differ from run to run.
static int sort(lua_State *L) {
  lua_Integer length = checked_length(L);
  if (length < 2) return 0;
  luaL_argcheck(L, length < INT_MAX, 1, "array too big");
  if (!lua_isnoneornil(L, ORDER)) luaL_checktype(L, ORDER, LUA_TFUNCTION);
  lua_settop(L, ORDER);
  lua_newtable(L);
  lua_newtable(L);
  copy_items(L, 1, length, SOURCE, 1);
  lua_Integer end = length + 1;
  for (lua_Integer width = 1; width < length; width *= 2) {
    for (lua_Integer start = 1; start < end; start += 2 * width)
      merge(L, start, at_most(start + width, end), at_most(start + 2 * width, end));
    lua_insert(L, SOURCE);
  }
  lua_copy(L, 1, TARGET);
  lua_copy(L, SOURCE, 1);
  copy_items(L, 1, length, TARGET, 1);
  return 0;
}

const luaL_Reg guarded_table_functions[] = {
    {"concat", concat}, {"insert", insert}, {"move", move}, {"remove", remove_item},
    {"sort", sort},     {"unpack", unpack}, {NULL, NULL},
};
