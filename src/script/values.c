// Strings, dtypes, shapes, lists and option tables, to and from Lua.
#include "script/engine.h"

#include <stdlib.h>

Str check_str(lua_State *L, int index) {
  if (lua_type(L, index) != LUA_TSTRING) raise_expected(L, index, "string");
  Str text;
  text.data = lua_tolstring(L, index, &text.size);
  return text;
}

void push_str(lua_State *L, Str text) {
  lua_pushlstring(L, text.data, text.size);
}

int raw_field(lua_State *L, int index, const char *name) {
  index = lua_absindex(L, index);
  lua_pushstring(L, name);
  return lua_rawget(L, index);
}

void set_text_field(lua_State *L, const char *field, Str text) {
  if (!text.size) return;
  push_str(L, text);
  lua_setfield(L, -2, field);
}

DType check_dtype(lua_State *L, int index) {
  if (lua_type(L, index) != LUA_TSTRING) raise_expected(L, index, "a dtype's name");
  Suggestion suggestion = {.wanted = check_str(L, index)};
  DType dtype = dtype_from_name(suggestion.wanted);
  if (dtype != DT_INVALID) return dtype;
  for (int known = DT_FLOAT; known < DT_COUNT; known++)
    suggestion_offer(&suggestion, str_from(dtype_name((DType)known)));
  raise_error(L, "there is no dtype %s%s", QUOTED(suggestion.wanted), HINT(&suggestion));
}

void push_dtype(lua_State *L, DType dtype) {
  lua_pushstring(L, dtype == DT_INVALID ? NULL : dtype_name(dtype));
}

Shape check_shape(lua_State *L, int index, Arena *arena) {
  static const char *const keys[] = {"unknown_rank", NULL};
  index = lua_absindex(L, index);
  size_t rank = check_list(L, index, "a shape", keys);
  raw_field(L, index, "unknown_rank");
  bool is_unknown = lua_toboolean(L, -1);
  lua_pop(L, 1);
  if (is_unknown && rank) raise_error(L, "a shape of unknown rank cannot have sizes");
  if (is_unknown) return SHAPE_UNKNOWN;
  if (rank > MAX_RANK) raise_error(L, "a shape can have at most %d dimensions", MAX_RANK);

  int64_t *dims = ARENA_NEW(arena, int64_t, rank);
  check_context(L);
  for (size_t i = 0; i < rank; i++) {
    int is_integer = lua_rawgeti(L, index, (lua_Integer)i + 1) == LUA_TNUMBER;
    if (is_integer) dims[i] = lua_tointegerx(L, -1, &is_integer);
    if (!is_integer || dims[i] < DIM_UNKNOWN)
      raise_error(L, "size %zu of a shape must be a whole number, with -1 for unknown", i + 1);
    lua_pop(L, 1);
  }
  return (Shape){(int)rank, dims};
}

void push_shape(lua_State *L, Shape shape) {
  lua_createtable(L, shape.rank > 0 ? shape.rank : 0, 0);
  if (shape.rank == RANK_UNKNOWN) {
    lua_pushboolean(L, true);
    lua_setfield(L, -2, "unknown_rank");
  }
  for (int i = 0; i < shape.rank; i++) {
    lua_pushinteger(L, shape.dims[i]);
    lua_rawseti(L, -2, i + 1);
  }
}

static void check_key(lua_State *L, const char *what, const char *const *names) {
  if (lua_type(L, -2) != LUA_TSTRING)
    raise_error(L, "%s cannot have a %s as a key", what, type_name_at(L, -2));
  Suggestion suggestion = {.wanted = check_str(L, -2)};
  for (const char *const *name = names; name && *name; name++)
    if (str_is(suggestion.wanted, *name)) return;
  for (const char *const *name = names; name && *name; name++)
    suggestion_offer(&suggestion, str_from(*name));
  raise_error(L, "%s has no option %s%s", what, QUOTED(suggestion.wanted), HINT(&suggestion));
}

static size_t count_items(lua_State *L, int index, const char *what, const char *const *names) {
  if (!is_table(L, index)) raise_expected(L, index, lua_pushfstring(L, "a table for %s", what));
  index = lua_absindex(L, index);
  size_t count = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    if (lua_isinteger(L, -2))
      count++;
    else
      check_key(L, what, names);
  }
  return count;
}

void check_keys(lua_State *L, int index, const char *what, const char *const *names) {
  count_items(L, index, what, names);
}

size_t check_list(lua_State *L, int index, const char *what, const char *const *names) {
  size_t count = count_items(L, index, what, names);
  for (size_t i = 1; i <= count; i++) {
    if (!lua_rawgeti(L, index, (lua_Integer)i)) raise_error(L, "item %zu of %s is nil", i, what);
    lua_pop(L, 1);
  }
  return count;
}

void copy_entries(lua_State *L, int index) {
  index = lua_absindex(L, index);
  for (lua_pushnil(L); lua_next(L, index);) {
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
    lua_rawset(L, -4);
  }
}

void push_copy(lua_State *L, int index) {
  index = lua_absindex(L, index);
  lua_newtable(L);
  copy_entries(L, index);
  if (lua_getmetatable(L, index)) lua_setmetatable(L, -2);
}

Str *sorted_keys(lua_State *L, int index, Arena *arena, size_t *count) {
  index = lua_absindex(L, index);
  if (!is_table(L, index)) raise_expected(L, index, "table");
  *count = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    if (lua_type(L, -2) != LUA_TSTRING)
      raise_error(L, "expected a name as a key, got a %s", type_name_at(L, -2));
    ++*count;
  }
  Str *keys = ARENA_NEW(arena, Str, *count);
  check_context(L);
  size_t at = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) keys[at++] = check_str(L, -2);
  qsort(keys, *count, sizeof *keys, str_compare_items);
  return keys;
}

// Its upvalues are the object, the names and how many of them have been given.
static int next_pair(lua_State *L) {
  lua_Integer position = lua_tointeger(L, lua_upvalueindex(3)) + 1;
  if (!lua_rawgeti(L, lua_upvalueindex(2), position)) return 1;
  lua_pushinteger(L, position);
  lua_replace(L, lua_upvalueindex(3));
  lua_pushvalue(L, -1);
  lua_gettable(L, lua_upvalueindex(1));
  return 2;
}

int push_pairs_of(lua_State *L, int object, const Str *names, size_t count) {
  lua_pushvalue(L, object);
  push_strs(L, names, count);
  lua_pushinteger(L, 0);
  lua_pushcclosure(L, next_pair, 3);
  return 1;
}

void push_strs(lua_State *L, const Str *items, size_t count) {
  lua_createtable(L, (int)count, 0);
  for (size_t i = 0; i < count; i++) {
    push_str(L, items[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
}

void suggest_key(lua_State *L, int index, Suggestion *suggestion) {
  index = lua_absindex(L, index);
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    if (lua_type(L, -2) != LUA_TSTRING) continue;
    Suggestion one = {.wanted = suggestion->wanted};
    suggestion_offer(&one, check_str(L, -2));
    if (!one.best.size) continue;
    bool is_tie = one.distance == suggestion->distance;
    if (!suggestion->best.size || one.distance < suggestion->distance ||
        (is_tie && str_compare(one.best, suggestion->best) < 0))
      *suggestion = one;
  }
}

void push_nodes(lua_State *L, Node *const *nodes, size_t count) {
  lua_createtable(L, (int)count, 0);
  for (size_t i = 0; i < count; i++) {
    push_node(L, nodes[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
}

void push_bodies(lua_State *L, Body *const *bodies, size_t count) {
  lua_createtable(L, (int)count, 0);
  for (size_t i = 0; i < count; i++) {
    push_body(L, bodies[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
}

Value *check_values(lua_State *L, int index, Arena *arena, size_t *count) {
  *count = check_list(L, index, "a list of values", NULL);
  Value *values = ARENA_NEW(arena, Value, *count);
  check_context(L);
  for (size_t i = 0; i < *count; i++) {
    lua_rawgeti(L, index, (lua_Integer)i + 1);
    values[i] = check_value(L, -1);
    lua_pop(L, 1);
  }
  return values;
}
