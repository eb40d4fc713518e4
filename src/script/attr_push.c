// Attribute values as Lua values.
#include "script/engine.h"
#include "script/tensor.h"

// Its bytes are an AttrValue message.
static const LuaClass typed_attr_class = {"attribute value"};

bool test_typed_attr(lua_State *L, int index, Attr *attr) {
  const char *message = test_object(L, index, &typed_attr_class);
  if (message) *attr = attr_decode((Str){message, object_size(L, index)});
  return message != NULL;
}

static int encode_typed_attr(lua_State *L) {
  Buffer *message = &push_scratch(L)->text;
  attr_encode(message, *(const Attr *)lua_touserdata(L, 1));
  check_context(L);
  void *bytes = push_object(L, &typed_attr_class, message->size, 0);
  if (message->size) memcpy(bytes, message->data, message->size);
  return 1;
}

void push_typed_attr(lua_State *L, Attr attr) {
  lua_pushcfunction(L, encode_typed_attr);
  lua_pushlightuserdata(L, &attr);
  lua_call(L, 1, 1);
}

// A type reads as a string, and no definition says what a function's attributes are. So the table
// remembers the original in its metatable, to tell their kinds if it is assigned somewhere.
static void push_function(lua_State *L, Arena *arena, Attr attr) {
  size_t count;
  const NamedAttr *attrs = attr_func_attrs(arena, attr, &count);
  check_context(L);
  lua_createtable(L, 0, 2);
  push_str(L, attr_func_name(attr));
  lua_setfield(L, -2, "name");
  lua_createtable(L, 0, (int)count);
  for (size_t i = 0; i < count; i++) {
    push_str(L, attrs[i].name);
    push_attr(L, arena, attrs[i].value);
    lua_rawset(L, -3);
  }
  lua_setfield(L, -2, "attr");
  if (count == 0) return;
  lua_createtable(L, 1, 0);
  push_typed_attr(L, attr);
  lua_rawseti(L, -2, 1);
  lua_setmetatable(L, -2);
}

static void push_list(lua_State *L, Arena *arena, Attr list) {
  lua_newtable(L);
  Attr item;
  lua_Integer count = 0;
  for (AttrItems items = attr_items(list); attr_next(&items, &item);) {
    push_attr(L, arena, item);
    lua_rawseti(L, -2, ++count);
  }
}

static void push_shape_attr(lua_State *L, Arena *arena, Attr attr) {
  Shape shape;
  if (!attr_to_shape(arena, &shape, attr)) raise_pending(L);
  push_shape(L, shape);
}

void push_attr(lua_State *L, Arena *arena, Attr attr) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (attr.is_list) {
    push_list(L, arena, attr);
    return;
  }
  switch (attr.kind) {
  case ATTR_STRING: push_str(L, attr.bytes); break;
  case ATTR_INT: lua_pushinteger(L, attr.integer); break;
  case ATTR_FLOAT: lua_pushnumber(L, attr.real); break;
  case ATTR_BOOL: lua_pushboolean(L, attr.boolean); break;
  case ATTR_TYPE: lua_pushstring(L, dtype_name(attr.type)); break;
  case ATTR_SHAPE: push_shape_attr(L, arena, attr); break;
  case ATTR_TENSOR: push_tensor_attr(L, NULL, attr); break;
  case ATTR_FUNC: push_function(L, arena, attr); break;
  case ATTR_PLACEHOLDER:
    lua_createtable(L, 0, 1);
    push_str(L, attr.bytes);
    lua_setfield(L, -2, "placeholder");
    break;
  default: lua_pushnil(L);
  }
}
