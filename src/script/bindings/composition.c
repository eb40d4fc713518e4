// graph:compose_functions and graph:split_function.
#include "rewrite/functions/compose.h"
#include "rewrite/functions/split.h"
#include "script/engine.h"

static int compose_functions(lua_State *L) {
  Graph *graph = check_graph(L, 1);
  size_t count = check_list(L, 2, "the functions", NULL);
  if (count == 0) raise_error(L, "there must be a function to compose");
  BodyList *functions = &push_scratch(L)->bodies;
  for (size_t i = 1; i <= count; i++) {
    lua_rawgeti(L, 2, (lua_Integer)i);
    Body *function = check_function_of(L, -1, graph);
    lua_pop(L, 1);
    vec_push(graph->context, functions, function);
    check_context(L);
  }
  Transaction edit = edit_begin(L, graph);
  Effects effects = {.graph = graph};
  Body *whole = functions_compose(&effects, functions->items, count);
  effects_free(&effects);
  edit_end(L, graph, edit);
  push_body(L, whole);
  return 1;
}

static int split_function(lua_State *L) {
  Graph *graph = check_graph(L, 1);
  const Body *function = check_function_of(L, 2, graph);
  size_t count = check_list(L, 3, "the nodes", NULL);
  lua_Integer captured_count = luaL_optinteger(L, 4, 0);
  if (captured_count < 0) raise_error(L, "the count of captured arguments cannot be negative");
  NodeList *nodes = &push_scratch(L)->nodes;
  for (size_t i = 1; i <= count; i++) {
    lua_rawgeti(L, 3, (lua_Integer)i);
    Node *node = check_node(L, -1);
    lua_pop(L, 1);
    check_belongs(L, node, graph, function);
    if (node_is_pseudo(node)) raise_error(L, "%s cannot be moved", LABEL(node));
    vec_push(graph->context, nodes, node);
    check_context(L);
  }
  Halves halves;
  EDIT(L, graph, function_split(graph, function, nodes, (size_t)captured_count, &halves));
  push_body(L, halves.first);
  push_body(L, halves.second);
  return 2;
}

BINDINGS(composition) {
  static const luaL_Reg methods[] = {
      {"compose_functions", compose_functions},
      {"split_function", split_function},
      {0},
  };
  add_methods(L, &graph_class, methods);
}
