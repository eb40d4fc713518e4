// A class's metatable stands in the registry under the class's address. Its item 1 is the table of
// members: a function for a method, the address of a Field, or false for one that reads as nil.
#include "script/engine.h"

enum { MEMBERS = 1 };

static const char all_classes_key = 0;

_Noreturn static void raise_unknown_member(lua_State *L) {
  const char *class_name = type_name_at(L, 1);
  if (lua_type(L, 2) != LUA_TSTRING)
    raise_error(L, "a %s cannot be indexed with a %s", class_name, type_name_at(L, 2));
  Suggestion suggestion = {.wanted = check_str(L, 2)};
  if (test_object(L, 1, &value_class)) {
    push_members(L, &node_class);
    lua_pushvalue(L, 2);
    if (lua_rawget(L, -2))
      raise_error(L, "a value has no member %s, but its .node has", QUOTED(suggestion.wanted));
  }
  suggest_key(L, lua_upvalueindex(1), &suggestion);
  raise_error(L, "a %s has no member %s%s", class_name, QUOTED(suggestion.wanted),
              HINT(&suggestion));
}

static int get_member(lua_State *L) {
  lua_pushvalue(L, 2);
  switch (lua_rawget(L, lua_upvalueindex(1))) {
  case LUA_TFUNCTION: return 1;
  case LUA_TLIGHTUSERDATA: return ((const Field *)lua_touserdata(L, -1))->get(L);
  case LUA_TBOOLEAN: return 0;
  default: raise_unknown_member(L);
  }
}

static int set_member(lua_State *L) {
  lua_pushvalue(L, 2);
  if (lua_rawget(L, lua_upvalueindex(1)) == LUA_TNIL) raise_unknown_member(L);
  const Field *field = lua_touserdata(L, -1);
  if (!field || !field->set)
    raise_error(L, "a %s's %s cannot be assigned", type_name_at(L, 1), QUOTED(check_str(L, 2)));
  lua_pop(L, 1);
  return field->set(L);
}

void push_all_members(lua_State *L) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &all_classes_key)) return;
  lua_pop(L, 1);
  lua_newtable(L);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &all_classes_key);
}

static void push_new_metatable(lua_State *L, const LuaClass *class) {
  static const luaL_Reg access[] = {
      {"__index", get_member}, {"__newindex", set_member}, {NULL, NULL}};
  lua_createtable(L, 1, 8);
  lua_pushstring(L, class->name);
  lua_setfield(L, -2, "__name");
  lua_pushstring(L, class->name);
  lua_setfield(L, -2, "__metatable");

  lua_newtable(L);
  lua_pushvalue(L, -1);
  lua_rawseti(L, -3, MEMBERS);
  push_all_members(L);
  lua_pushvalue(L, -2);
  lua_setfield(L, -2, class->name);
  lua_pop(L, 1);
  luaL_setfuncs(L, access, 1);

  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, class);
}

void push_metatable(lua_State *L, const LuaClass *class) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, class)) return;
  lua_pop(L, 1);
  luaL_checkstack(L, 8, NULL);
  push_new_metatable(L, class);
}

void push_members(lua_State *L, const LuaClass *class) {
  push_metatable(L, class);
  lua_rawgeti(L, -1, MEMBERS);
  lua_remove(L, -2);
}

void add_methods(lua_State *L, const LuaClass *class, const luaL_Reg *methods) {
  push_metatable(L, class);
  lua_rawgeti(L, -1, MEMBERS);
  for (const luaL_Reg *method = methods; method->name; method++) {
    bool is_metamethod = str_starts_with(str_from(method->name), STR("__"));
    lua_pushcfunction(L, method->func);
    lua_setfield(L, is_metamethod ? -3 : -2, method->name);
  }
  lua_pop(L, 2);
}

static void put_fields(lua_State *L, const LuaClass *class, const Field *fields, bool overrides) {
  push_members(L, class);
  for (const Field *field = fields; field->name; field++) {
    bool is_taken = lua_getfield(L, -1, field->name);
    lua_pop(L, 1);
    if (is_taken && !overrides) continue;
    lua_pushlightuserdata(L, (void *)field);
    lua_setfield(L, -2, field->name);
  }
  lua_pop(L, 1);
}

void add_fields(lua_State *L, const LuaClass *class, const Field *fields) {
  put_fields(L, class, fields, true);
  // A node stands for its output 0.
  if (class == &value_class) put_fields(L, &node_class, fields, false);
}

void add_absent_member(lua_State *L, const LuaClass *class, const char *name) {
  push_members(L, class);
  lua_pushboolean(L, false);
  lua_setfield(L, -2, name);
  lua_pop(L, 1);
}

// An object ends in its class's address, which is several times quicker to test than its metatable.
void *push_object_with(lua_State *L, const LuaClass *class, size_t size, int user_value_count,
                       int metatable) {
  char *object = lua_newuserdatauv(L, size + sizeof(uintptr_t), user_value_count);
  memcpy(object + size, &(uintptr_t){(uintptr_t) class}, sizeof(uintptr_t));
  if (metatable)
    lua_pushvalue(L, metatable);
  else
    push_metatable(L, class);
  lua_setmetatable(L, -2);
  return object;
}

void *push_object(lua_State *L, const LuaClass *class, size_t size, int user_value_count) {
  return memset(push_object_with(L, class, size, user_value_count, 0), 0, size);
}

size_t object_size(lua_State *L, int index) {
  return lua_rawlen(L, index) - sizeof(uintptr_t);
}

void *test_object(lua_State *L, int index, const LuaClass *class) {
  char *object = lua_touserdata(L, index);
  size_t size = object ? lua_rawlen(L, index) : 0;
  uintptr_t tag = 0;
  if (size >= sizeof tag) memcpy(&tag, object + size - sizeof tag, sizeof tag);
  return tag == (uintptr_t) class ? object : NULL;
}

void raise_expected(lua_State *L, int index, const char *wanted) {
  const char *actual = type_name_at(L, index);
  lua_Debug call;
  bool is_named = lua_getstack(L, 0, &call) && lua_getinfo(L, "n", &call) && call.name &&
                  strcmp(call.namewhat, "metamethod") != 0;
  if (!is_named || index < 1) raise_error(L, "expected %s, got %s", wanted, actual);
  int position = index - (strcmp(call.namewhat, "method") == 0);
  bool lacks_colon = index == 1 && strcmp(call.namewhat, "field") == 0 &&
                     (strstr(wanted, "graph") || strstr(wanted, "node"));
  bool is_unbuilt = strcmp(actual, "pattern") == 0 && strstr(wanted, "node");
  const char *hint = is_unbuilt ? "; build it first, with graph:add" : "";
  raise_error(L, "bad argument #%d to '%s': expected %s, got %s%s", position, call.name, wanted,
              actual, lacks_colon ? "; a method is called with a colon" : hint);
}

void *check_object(lua_State *L, int index, const LuaClass *class) {
  void *object = test_object(L, index, class);
  if (!object) raise_expected(L, index, class->name);
  return object;
}

const char *type_name_at(lua_State *L, int index) {
  if (lua_type(L, index) != LUA_TUSERDATA) return luaL_typename(L, index);
  int type = luaL_getmetafield(L, index, "__name");
  const char *name = type == LUA_TSTRING ? lua_tostring(L, -1) : "userdata";
  if (type != LUA_TNIL) lua_pop(L, 1); // The metatable keeps the string.
  return name;
}
