// Checks of the names by which rule files refer to ops, inputs and the reasons for keeping a node.
#include "script/engine.h"

const char *const keep_reason_names[] = {"asked", "signature", "collection", "saver",
                                         "asset", "retval",    NULL};

// A custom op, or a later version of a known one, may be absent from this graph and still be meant.
void check_op_name(lua_State *L, const Graph *graph, Str name) {
  if (graph_find_op(graph, name) || graph_function(graph, name) ||
      registry_find(graph->registry, name))
    return;
  check_context(L);
  Suggestion suggestion = {.wanted = name};
  registry_suggest(graph->registry, &suggestion);
  bool is_slip = suggestion.best.size && suggestion.distance <= name.size / 8 + 1;
  bool is_version = name.size > 2 && name.data[name.size - 2] == 'V';
  if (is_slip && !is_version)
    raise_error(L, "there is no op %s%s", QUOTED(name), HINT(&suggestion));
}

static bool find_named_input(lua_State *L, const Node *node, Str name, size_t *position) {
  const OpDef *def = node->op->def;
  size_t count;
  for (uint32_t i = 0; def && i < def->input_count; i++)
    if (str_equal(def->inputs[i].name, name))
      return node_input_range(node, def->inputs[i].name.data, position, &count) && count > 0;
  Suggestion suggestion = {.wanted = name};
  for (uint32_t i = 0; def && i < def->input_count; i++)
    suggestion_offer(&suggestion, def->inputs[i].name);
  raise_error(L, "%s has no input %s%s", LABEL(node), QUOTED(name), HINT(&suggestion));
}

bool find_input(lua_State *L, const Node *node, int index, size_t *position) {
  if (lua_type(L, index) == LUA_TSTRING)
    return find_named_input(L, node, check_str(L, index), position) &&
           *position < node->input_count;
  lua_Integer number = luaL_checkinteger(L, index);
  if (number < 1) raise_error(L, "inputs count from 1");
  *position = (size_t)number - 1;
  return *position < node->input_count;
}
