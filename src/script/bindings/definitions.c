// graft.definition and graft.parse_ops: what the registry, or an OpList, says about an op.
#include "format/fields.h"
#include "format/message.h"
#include "proto/op.pb-c.h"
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

static void push_definition(lua_State *L, Arena *arena, const OpDef *def) {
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
}

static int graft_definition(lua_State *L) {
  const OpDef *def = lua_type(L, 1) == LUA_TSTRING ? registry_find(registry_of(L), check_str(L, 1))
                                                   : check_node(L, 1)->op->def;
  check_context(L);
  Arena *arena = &push_scratch(L)->arena;
  lua_pushnil(L);
  if (def) push_definition(L, arena, def);
  return return_copy(L, "graft.declare_op defines an op");
}

static int graft_parse_ops(lua_State *L) {
  Str bytes = check_str(L, 1);
  Scratch *scratch = push_scratch(L);
  if (!message_decode(&scratch->text, &tensorflow__op_list__descriptor, bytes)) {
    fail_within(context_of(L), "not a list of op definitions (OpList)");
    raise_pending(L);
  }
  lua_newtable(L);
  for (Str rest = buffer_str(&scratch->text), message;
       wire_next_bytes(&rest, OP_LIST_OP, &message);) {
    const OpDef *def = op_def_decode(&scratch->arena, message);
    if (!def) raise_pending(L);
    push_definition(L, &scratch->arena, def);
    lua_setfield(L, -2, def->name.data);
  }
  return 1;
}

BINDINGS(definitions) {
  lua_pushcfunction(L, graft_definition);
  lua_setfield(L, -2, "definition");
  lua_pushcfunction(L, graft_parse_ops);
  lua_setfield(L, -2, "parse_ops");
}
