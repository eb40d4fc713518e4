// graft.definition: what the registry knows about an op.
#include "script/engine.h"

static void set_flag(lua_State *L, const char *field, bool value) {
  lua_pushboolean(L, value);
  lua_setfield(L, -2, field);
}

static void set_args(lua_State *L, const char *field, const OpArg *args, uint32_t count) {
  lua_createtable(L, (int)count, 0);
  for (uint32_t i = 0; i < count; i++) {
    lua_newtable(L);
    set_text_field(L, "name", args[i].name);
    push_dtype(L, args[i].type);
    lua_setfield(L, -2, "dtype");
    set_text_field(L, "type_attr", args[i].type_attr);
    set_text_field(L, "number_attr", args[i].number_attr);
    set_text_field(L, "type_list_attr", args[i].type_list_attr);
    set_flag(L, "is_ref", args[i].is_ref);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, field);
}

static void push_attr_definition(lua_State *L, Arena *arena, const OpAttr *attr) {
  lua_newtable(L);
  set_text_field(L, "name", attr->name);
  set_text_field(L, "type", str_from(attr_type_name(attr->kind, attr->is_list)));
  if (attr->has_default) {
    push_attr(L, arena, attr_decode(attr->default_value));
    lua_setfield(L, -2, "default");
  }
  if (attr->allowed_values.size) {
    push_attr(L, arena, attr_decode(attr->allowed_values));
    lua_setfield(L, -2, "choices");
  }
  if (attr->has_minimum) {
    lua_pushinteger(L, attr->minimum);
    lua_setfield(L, -2, "minimum");
  }
}

static int graft_definition(lua_State *L) {
  const OpDef *def = lua_type(L, 1) == LUA_TSTRING ? registry_find(registry_of(L), check_str(L, 1))
                                                   : check_node(L, 1)->op->def;
  check_context(L);
  Arena *arena = &push_scratch(L)->arena;
  lua_pushnil(L);
  if (!def) return 1;
  lua_newtable(L);
  set_text_field(L, "name", def->name);
  set_flag(L, "stateful", def->flags & OP_STATEFUL);
  set_flag(L, "commutative", def->flags & OP_COMMUTATIVE);
  set_args(L, "inputs", def->inputs, def->input_count);
  set_args(L, "outputs", def->outputs, def->output_count);
  lua_createtable(L, (int)def->attr_count, 0);
  for (uint32_t i = 0; i < def->attr_count; i++) {
    push_attr_definition(L, arena, &def->attrs[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "attrs");
  return 1;
}

BINDINGS(definitions) {
  lua_pushcfunction(L, graft_definition);
  lua_setfield(L, -2, "definition");
}
