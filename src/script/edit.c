// Makes each edit from Lua a transaction that knows its line.
#include "script/engine.h"

static void locate_edit(void *data, char *place, size_t capacity) {
  locate_caller(data, place, capacity);
}

Transaction edit_begin(lua_State *L, Graph *graph) {
  Script *script = script_of(L);
  script->outer_locate = graph->locate;
  script->outer_locate_data = graph->locate_data;
  graph->locate = locate_edit;
  graph->locate_data = L;
  return graph_begin(graph);
}

void edit_end(lua_State *L, Graph *graph, Transaction edit) {
  Script *script = script_of(L);
  graph->locate = script->outer_locate;
  graph->locate_data = script->outer_locate_data;
  if (!graph_merge(graph, edit)) raise_pending(L);
  deliver_guest_diagnostics(L);
}
