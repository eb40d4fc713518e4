// graft.dataset_facts and graft.declare_dataset: the table of facts about dataset ops.
#include "analysis/dataset_ops.h"
#include "script/bindings.h"

static int graft_dataset_facts(lua_State *L) {
  Str name = lua_type(L, 1) == LUA_TSTRING ? check_str(L, 1) : check_node(L, 1)->op->name;
  DatasetOp op = dataset_op_find(registry_of(L), name);
  if (op.kind == STAGE_NONE) {
    lua_pushnil(L);
    return 1;
  }
  lua_createtable(L, 0, DATASET_FACT_COUNT);
  for (int i = 0; i < DATASET_FACT_COUNT; i++) {
    lua_pushboolean(L, dataset_op_has(op, 1U << i));
    lua_setfield(L, -2, dataset_fact_names[i]);
  }
  return 1;
}

static int graft_declare_dataset(lua_State *L) {
  Str name = check_str(L, 1);
  luaL_checktype(L, 2, LUA_TTABLE);
  check_keys(L, 2, "a dataset op", dataset_fact_names);
  if (lua_rawlen(L, 2) > 0) raise_error(L, "facts are given by name, as in { reader = true }");
  unsigned facts = 0;
  for (int i = 0; i < DATASET_FACT_COUNT; i++) {
    int type = lua_getfield(L, 2, dataset_fact_names[i]);
    if (type != LUA_TNIL && type != LUA_TBOOLEAN)
      raise_error(L, "the fact '%s' must be a boolean, not a %s", dataset_fact_names[i],
                  type_name_at(L, -1));
    if (lua_toboolean(L, -1)) facts |= 1U << i;
    lua_pop(L, 1);
  }
  dataset_op_declare(context_of(L), registry_of(L), name, facts);
  check_context(L);
  return 0;
}

BINDINGS(datasets) {
  static const luaL_Reg functions[] = {
      {"dataset_facts", graft_dataset_facts},
      {"declare_dataset", graft_declare_dataset},
      {0},
  };
  luaL_setfuncs(L, functions, 0);
}
