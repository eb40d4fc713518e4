// graph:expose.
#include "model/expose.h"

#include "script/engine.h"

static int expose(lua_State *L) {
  Graph *graph = check_graph(L, 1);
  Value value = check_value(L, 2);
  check_belongs(L, value.node, graph, NULL);
  Str signature = check_str(L, 3), key = check_str(L, 4);
  EDIT(L, graph, graph_expose(graph, value, signature, key));
  return 0;
}

BINDINGS(expose) {
  static const luaL_Reg methods[] = {{"expose", expose}, {0}};
  add_methods(L, &graph_class, methods);
}
