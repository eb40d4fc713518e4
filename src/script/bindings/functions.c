// Functions and their signatures.
#include "graph/function.h"
#include "script/engine.h"

static Body *check_function(lua_State *L, int index) {
  Body *body = check_body(L, index);
  if (!body_is_function(body)) raise_error(L, "expected a function, got the main graph");
  return body;
}

Body *check_function_of(lua_State *L, int index, const Graph *graph) {
  Body *function = check_function(L, index);
  if (function->graph != graph)
    raise_error(L, "function %s belongs to another graph", QUOTED(function->name));
  return function;
}

static int get_name(lua_State *L) {
  const Body *body = check_body(L, 1);
  if (body_is_function(body)) push_str(L, body->name);
  return body_is_function(body);
}

static int get_graph(lua_State *L) {
  push_graph(L, check_body(L, 1)->graph);
  return 1;
}

static int answer(lua_State *L, bool (*question)(const Body *)) {
  const Body *body = check_body(L, 1);
  lua_pushboolean(L, body_is_function(body) && question(body));
  return 1;
}

static int get_is_function(lua_State *L) {
  return answer(L, body_is_function);
}

static int get_pinned(lua_State *L) {
  return answer(L, function_is_pinned);
}

static int get_stateful(lua_State *L) {
  return answer(L, function_is_stateful);
}

static int get_generic(lua_State *L) {
  return answer(L, function_is_generic);
}

static int push_ports(lua_State *L, const NodeList *ports) {
  push_nodes(L, ports->items, ports->count);
  return return_copy(L, "use :add_argument, :add_result, :remove_port or a result's :set_input");
}

static int arguments(lua_State *L) {
  return push_ports(L, &check_body(L, 1)->arguments);
}

static int results(lua_State *L) {
  return push_ports(L, &check_body(L, 1)->results);
}

static int control_results(lua_State *L) {
  return push_ports(L, &check_body(L, 1)->control_results);
}

static int add_argument(lua_State *L) {
  Body *function = check_function(L, 1);
  Str name = check_str(L, 2);
  DType dtype = check_dtype(L, 3);
  Node *port;
  EDIT(L, function->graph, port = function_add_argument(function->graph, function, name, dtype));
  push_node(L, port);
  return 1;
}

static int add_result(lua_State *L) {
  Body *function = check_function(L, 1);
  Str name = check_str(L, 2);
  check_member(L, 3);
  Value value = check_value(L, 3);
  Node *port;
  EDIT(L, function->graph, port = function_add_result(function->graph, function, name, value));
  push_node(L, port);
  return 1;
}

static int add_control_result(lua_State *L) {
  Body *function = check_function(L, 1);
  Node *node = check_member(L, 2), *port;
  EDIT(L, function->graph, port = function_add_control_result(function->graph, function, node));
  push_node(L, port);
  return 1;
}

static int remove_port(lua_State *L) {
  Graph *graph = check_function(L, 1)->graph;
  Node *port = check_member(L, 2);
  EDIT(L, graph, function_remove_port(graph, port));
  return 0;
}

static int add_function(lua_State *L) {
  Graph *graph = check_graph(L, 1);
  Str name = check_str(L, 2);
  Body *function;
  EDIT(L, graph, function = function_add(graph, name));
  push_body(L, function);
  return 1;
}

static int clone_function(lua_State *L) {
  Graph *graph = check_graph(L, 1);
  const Body *source = check_function_of(L, 2, graph);
  Str name = lua_isnoneornil(L, 3) ? source->name : check_str(L, 3);
  Body *function;
  EDIT(L, graph, function = function_clone(graph, source, name));
  push_body(L, function);
  return 1;
}

static int remove_function(lua_State *L) {
  Graph *graph = check_graph(L, 1);
  Body *function = check_function_of(L, 2, graph);
  EDIT(L, graph, function_remove(graph, function));
  return 0;
}

static int copy_in(lua_State *L) {
  Body *target = check_body(L, 1);
  Graph *graph = target->graph;
  const Body *source = check_function_of(L, 2, graph);
  lua_settop(L, 4);
  Scratch *scratch = push_scratch(L);
  size_t count, result_count = source->results.count;
  const Value *given = check_values(L, 3, &scratch->arena, &count);
  if (count != source->arguments.count)
    raise_error(L, "function %s takes %zu arguments, not %zu", QUOTED(source->name),
                source->arguments.count, count);
  for (size_t i = 0; i < count; i++) check_belongs(L, given[i].node, graph, target);
  Str prefix = lua_isnil(L, 4) ? arena_format(&scratch->arena, "%.*s/", (int)source->name.size,
                                              source->name.data)
                               : check_str(L, 4);
  Value *values = ARENA_NEW(&scratch->arena, Value, result_count);
  check_context(L);
  EDIT(L, graph, function_copy_into(graph, target, source, prefix, given, values, &scratch->nodes));

  lua_createtable(L, (int)result_count, 0);
  for (size_t i = 0; i < result_count; i++) {
    push_value(L, values[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  push_nodes(L, scratch->nodes.items, scratch->nodes.count);
  return 2;
}

BINDINGS(functions) {
  static const Field fields[] = {
      {"name", get_name, NULL},
      {"graph", get_graph, NULL},
      {"is_function", get_is_function, NULL},
      {"pinned", get_pinned, NULL},
      {"stateful", get_stateful, NULL},
      {"generic", get_generic, NULL},
      {0},
  };
  static const luaL_Reg methods[] = {
      {"arguments", arguments},
      {"results", results},
      {"control_results", control_results},
      {"add_argument", add_argument},
      {"add_result", add_result},
      {"add_control_result", add_control_result},
      {"remove_port", remove_port},
      {"copy_in", copy_in},
      {0},
  };
  static const luaL_Reg graph_methods[] = {
      {"add_function", add_function},
      {"clone_function", clone_function},
      {"remove_function", remove_function},
      {"copy_in", copy_in},
      {0},
  };
  add_fields(L, &body_class, fields);
  add_methods(L, &body_class, methods);
  add_methods(L, &graph_class, graph_methods);
}
