#include "script/declared_ops.h"

#include "eval/convert.h"
#include "eval/interpreter.h"
#include "script/engine.h"
#include "script/tensor.h"

// Its address is the key, in Lua's registry, of the table from an op's name to its function.
static const char compute_functions_key = 0;

void push_defined_attrs(lua_State *L, Arena *arena, const Node *node) {
  const OpDef *def = node->op->def;
  lua_createtable(L, 0, (int)def->attr_count);
  for (uint32_t i = 0; i < def->attr_count; i++) {
    push_attr(L, arena, node_attr(node, def->attrs[i].name));
    lua_setfield(L, -2, def->attrs[i].name.data);
  }
}

// The function's results lie on the stack from `first` up.
static void take_outputs(lua_State *L, DeclaredCall *call, int first) {
  Computation *computation = call->computation;
  int count = lua_gettop(L) - first + 1;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (count == 2 && lua_isnil(L, first) && lua_type(L, first + 1) == LUA_TSTRING) {
    call->refusal = arena_copy(computation->arena, check_str(L, first + 1));
    return;
  }
  int64_t wanted_count = node_output_count(call->node);
  if (count != wanted_count)
    raise_error(L, "it must return %lld value%s, not %d", (long long)wanted_count,
                plural((uint64_t)wanted_count), count);
  Tensor *outputs = ARENA_NEW(computation->arena, Tensor, (size_t)count);
  for (int i = 0; i < count; i++) {
    check_context(L);
    DType wanted = value_dtype(node_output((Node *)call->node, i));
    const Tensor *given = convert_to_tensor(L, first + i, wanted);
    if (given->dtype != wanted)
      raise_error(L, "result %d must be of type %s, not %s", i + 1, dtype_name(wanted),
                  dtype_name(given->dtype));
    tensor_copy(computation->arena, &outputs[i], given);
  }
  computation->outputs = outputs;
  computation->output_count = (size_t)count;
}

static int call_compute_function(lua_State *L) {
  DeclaredCall *call = lua_touserdata(L, 1);
  const Computation *computation = call->computation;
  Arena *arena = &push_scratch(L)->arena;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &compute_functions_key);
  raw_field(L, -1, call->node->op->name.data);
  int first = lua_gettop(L);
  lua_createtable(L, (int)computation->input_count, 0);
  for (size_t i = 0; i < computation->input_count; i++) {
    push_tensor(L, &computation->inputs[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  push_defined_attrs(L, arena, call->node);
  lua_call(L, 2, LUA_MULTRET);
  take_outputs(L, call, first);
  check_context(L);
  return 0;
}

static bool compute_in_lua(DeclaredCall *call, void *script) {
  return script_call(script, call_compute_function, call) ||
         fail_within(node_context(call->node), "in its compute function");
}

ComputeFunction keep_compute_function(lua_State *L, const char *name) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &compute_functions_key) == LUA_TNIL) {
    lua_pop(L, 1);
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &compute_functions_key);
  }
  int type = raw_field(L, 1, "compute");
  if (type != LUA_TNIL && type != LUA_TFUNCTION)
    raise_error(L, "'compute' must be a function, not a %s", type_name_at(L, -1));
  if (type == LUA_TFUNCTION) lua_setfield(L, -2, name);
  lua_pop(L, type == LUA_TFUNCTION ? 1 : 2);
  return (ComputeFunction){type == LUA_TFUNCTION ? compute_in_lua : NULL, script_of(L)};
}
