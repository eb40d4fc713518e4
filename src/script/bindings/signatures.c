// Reading and editing a model's signatures.
#include "model/expose.h"
#include "model/signature_edit.h"
#include "script/engine.h"

static void set_signature_tensors(lua_State *L, const char *field, const SignatureTensor *tensors,
                                  size_t count) {
  lua_createtable(L, (int)count, 0);
  for (size_t i = 0; i < count; i++) {
    lua_createtable(L, 0, 5);
    push_str(L, tensors[i].key);
    lua_setfield(L, -2, "key");
    push_str(L, tensors[i].tensor);
    lua_setfield(L, -2, "name");
    push_value(L, tensors[i].value);
    lua_setfield(L, -2, "value");
    push_dtype(L, tensors[i].dtype);
    lua_setfield(L, -2, "dtype");
    push_shape(L, tensors[i].shape);
    lua_setfield(L, -2, "shape");
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, field);
}

static int signatures(lua_State *L) {
  Graph *graph = check_graph(L, 1);
  size_t count = 0;
  const Signature *all = graph_signatures(&push_scratch(L)->arena, graph, &count);
  check_context(L);
  lua_createtable(L, (int)count, 0);
  for (size_t i = 0; i < count; i++) {
    if (str_equal(all[i].name, INIT_SIGNATURE)) continue;
    lua_createtable(L, 0, 4);
    push_str(L, all[i].name);
    lua_setfield(L, -2, "name");
    push_str(L, all[i].method);
    lua_setfield(L, -2, "method");
    set_signature_tensors(L, "inputs", all[i].inputs, all[i].input_count);
    set_signature_tensors(L, "outputs", all[i].outputs, all[i].output_count);
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
  }
  return return_read_only(L, "use graph:set_signature or graph:rename_keys");
}

static SignatureEnds check_ends(lua_State *L, const Graph *graph, Arena *arena, const char *side) {
  size_t count = 0;
  SignatureEnd *ends = NULL;
  if (lua_getfield(L, 3, side) != LUA_TNIL) {
    int table = lua_gettop(L);
    if (!is_table(L, table))
      raise_error(L, "%s: expected a table of values by key, got %s", side, type_name_at(L, table));
    const Str *keys = sorted_keys(L, table, arena, &count);
    ends = ARENA_NEW(arena, SignatureEnd, count + 1);
    check_context(L);
    for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
      push_str(L, keys[i]);
      lua_rawget(L, table);
      ends[i] = (SignatureEnd){keys[i], test_value(L, -1)};
      if (!ends[i].value.node)
        raise_error(L, "%s in %s: expected a value, got %s", QUOTED(keys[i]), side,
                    type_name_at(L, -1));
      check_belongs(L, ends[i].value.node, graph, NULL);
    }
  }
  return (SignatureEnds){ends, count};
}

static int set_signature(lua_State *L) {
  Graph *graph = check_graph(L, 1);
  Str name = check_str(L, 2);
  if (!is_table(L, 3)) raise_expected(L, 3, "table");
  check_keys(L, 3, "a signature", (const char *const[]){"inputs", "outputs", NULL});
  Arena *arena = &push_scratch(L)->arena;
  SignatureEnds inputs = check_ends(L, graph, arena, "inputs");
  SignatureEnds outputs = check_ends(L, graph, arena, "outputs");
  EDIT(L, graph, signature_set(graph, name, inputs, outputs));
  return 0;
}

static int rename_keys(lua_State *L) {
  Graph *graph = check_graph(L, 1);
  Str name = check_str(L, 2);
  if (!is_table(L, 3)) raise_expected(L, 3, "table");
  Arena *arena = &push_scratch(L)->arena;
  size_t count;
  const Str *from = sorted_keys(L, 3, arena, &count);
  Str *to = ARENA_NEW(arena, Str, count + 1);
  check_context(L);
  for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
    push_str(L, from[i]);
    if (lua_rawget(L, 3) != LUA_TSTRING)
      raise_error(L, "the new key for %s: expected a string, got %s", QUOTED(from[i]),
                  type_name_at(L, -1));
    to[i] = check_str(L, -1);
  }
  EDIT(L, graph, signature_rename_keys(graph, name, from, to, count));
  return 0;
}

static int drop_input(lua_State *L) {
  Graph *graph = check_graph(L, 1);
  const Node *node = check_node(L, 2);
  check_belongs(L, node, graph, graph->main);
  EDIT(L, graph, signatures_drop_input(graph, node));
  return 0;
}

static int expose(lua_State *L) {
  Graph *graph = check_graph(L, 1);
  Value value = check_value(L, 2);
  check_belongs(L, value.node, graph, NULL);
  Str signature = check_str(L, 3), key = check_str(L, 4);
  EDIT(L, graph, graph_expose(graph, value, signature, key));
  return 0;
}

BINDINGS(signatures) {
  static const luaL_Reg methods[] = {{"signatures", signatures},   {"set_signature", set_signature},
                                     {"rename_keys", rename_keys}, {"drop_input", drop_input},
                                     {"expose", expose},           {0}};
  add_methods(L, &graph_class, methods);
}
