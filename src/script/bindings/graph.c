// Finding things in a graph or a body, and the names that the graph keeps.
#include "graph/edit.h"
#include "graph/keep.h"
#include "graph/verify.h"
#include "script/engine.h"

// The nodes that were there when the loop began.
typedef struct {
  const Op *op; // NULL for any.
  size_t position, count;
  Node *nodes[];
} NodeLoop;

// Its upvalues are the graph and the loop.
static int next_node(lua_State *L) {
  NodeLoop *loop = lua_touserdata(L, lua_upvalueindex(2));
  check_graph(L, lua_upvalueindex(1));
  while (loop->position < loop->count) {
    Node *node = loop->nodes[loop->position++];
    if (!node_is_live(node) || node->body->is_removed || (loop->op && node->op != loop->op))
      continue;
    push_node(L, node);
    return 1;
  }
  return 0;
}

static int is_node_loop(lua_State *L) {
  lua_pushboolean(L, lua_tocfunction(L, 1) == next_node);
  return 1;
}

// Stores at most `capacity` of them, and returns how many there are.
static size_t list_nodes(Graph *graph, Body *only, const Op *op, Node **nodes, size_t capacity) {
  size_t count = 0;
  for (Body *body = only ? only : graph->main; body; body = only ? NULL : graph_next_body(body)) {
    EACH_NODE (node, body) {
      if (op && node->op != op) continue;
      if (count < capacity) nodes[count] = node;
      count++;
    }
  }
  return count;
}

static int nodes(lua_State *L) {
  Body *body;
  Graph *graph = check_receiver(L, &body);
  const Op *op = NULL;
  bool has_none = false;
  if (!lua_isnoneornil(L, 2)) {
    check_op_name(L, graph, check_str(L, 2));
    op = graph_find_op(graph, check_str(L, 2));
    has_none = !op || op->node_count == 0;
  }
  meter_check(script_of(L), L);
  size_t count = has_none ? 0 : list_nodes(graph, body, op, NULL, 0);
  push_graph(L, graph);
  NodeLoop *loop = lua_newuserdatauv(L, sizeof *loop + count * sizeof(Node *), 0);
  size_t found = count ? list_nodes(graph, body, op, loop->nodes, count) : 0;
  *loop = (NodeLoop){.op = op, .count = found < count ? found : count};
  lua_pushcclosure(L, next_node, 2);
  return 1;
}

static int sorted_nodes(lua_State *L) {
  const Body *body = check_body(L, 1);
  NodeList *order = &push_scratch(L)->nodes;
  if (!body_topological_order(body, order)) raise_pending(L);
  push_nodes(L, order->items, order->count);
  return return_copy(L, "use :set_order");
}

static int node(lua_State *L) {
  const Body *body = check_body(L, 1);
  push_node(L, body_node(body, check_str(L, 2)));
  return 1;
}

static int value(lua_State *L) {
  const Body *body = check_body(L, 1);
  Value found = body_value(body, check_str(L, 2));
  check_context(L);
  push_value(L, found);
  return 1;
}

static int unique_name(lua_State *L) {
  Body *body = check_body(L, 1);
  Str name = body_unique_name(body, check_str(L, 2));
  check_context(L);
  push_str(L, name);
  return 1;
}

static int push_bodies_from(lua_State *L, Body *first) {
  lua_newtable(L);
  lua_Integer count = 0;
  for (Body *body = first; body; body = graph_next_body(body)) {
    push_body(L, body);
    lua_rawseti(L, -2, ++count);
  }
  return return_copy(L, "use :add_function or :remove_function");
}

static int bodies(lua_State *L) {
  return push_bodies_from(L, check_graph(L, 1)->main);
}

static int functions(lua_State *L) {
  return push_bodies_from(L, graph_next_body(check_graph(L, 1)->main));
}

static int body(lua_State *L) {
  Graph *graph = check_graph(L, 1);
  push_body(L, graph_function(graph, check_str(L, 2)));
  return 1;
}

static int get_main(lua_State *L) {
  push_body(L, check_graph(L, 1)->main);
  return 1;
}

static const char *kind_name(ContainerKind kind) {
  static const char *const names[] = {[CONTAINER_GRAPH_DEF] = "graph_def",
                                      [CONTAINER_META_GRAPH] = "meta_graph",
                                      [CONTAINER_SAVED_MODEL] = "saved_model"};
  return names[kind];
}

static int get_kind(lua_State *L) {
  lua_pushstring(L, kind_name(check_graph(L, 1)->document->container.format.kind));
  return 1;
}

static int get_target(lua_State *L) {
  lua_pushstring(L, kind_name(check_graph(L, 1)->document->target));
  return 1;
}

static int get_outputs_known(lua_State *L) {
  lua_pushboolean(L, graph_outputs_are_known(check_graph(L, 1)));
  return 1;
}

static int keep(lua_State *L) {
  Graph *graph = check_graph(L, 1);
  if (lua_type(L, 2) != LUA_TSTRING) {
    check_belongs(L, check_node(L, 2), graph, graph->main);
    lua_getfield(L, 2, "name");
    lua_replace(L, 2);
  }
  Str spelling = check_str(L, 2);
  EDIT(L, graph, graph_keep(graph, spelling));
  return 0;
}

// The reasons from `index` on; `otherwise` when none is given.
static unsigned check_reasons(lua_State *L, int index, unsigned otherwise) {
  unsigned reasons = 0;
  for (; index <= lua_gettop(L); index++)
    reasons |= 1U << luaL_checkoption(L, index, NULL, keep_reason_names);
  return reasons ? reasons : otherwise;
}

// Giving up the other reasons would leave a signature or the saver naming a node that is gone.
static int release(lua_State *L) {
  Graph *graph = check_graph(L, 1);
  Node *kept = check_member(L, 2);
  EDIT(L, graph, node_release(graph, kept, KEEP_ASKED));
  return 0;
}

static int kept_nodes(lua_State *L) {
  const Graph *graph = check_graph(L, 1);
  unsigned reasons = check_reasons(L, 2, 2 * KEEP_RETVAL - 1);
  NodeList *kept = &push_scratch(L)->nodes;
  if (!graph_kept_nodes(graph, reasons, kept)) raise_pending(L);
  push_nodes(L, kept->items, kept->count);
  return return_copy(L, "use :keep or :release");
}

static int to_string(lua_State *L) {
  Body *only;
  Graph *graph = check_receiver(L, &only);
  lua_Integer count = (lua_Integer)list_nodes(graph, only, NULL, NULL, 0);
  const char *ending = plural((uint64_t)count);
  if (only && body_is_function(only))
    lua_pushfstring(L, "function %s of %I node%s", QUOTED(only->name), count, ending);
  else
    lua_pushfstring(L, "%s of %I node%s", only ? "main body" : "graph", count, ending);
  return 1;
}

BINDINGS(graph) {
  static const luaL_Reg shared_methods[] = {
      {"nodes", nodes},
      {"sorted_nodes", sorted_nodes},
      {"node", node},
      {"value", value},
      {"unique_name", unique_name},
      {"__tostring", to_string},
      {0},
  };
  static const luaL_Reg methods[] = {
      {"bodies", bodies},
      {"functions", functions},
      {"body", body},
      {"keep", keep},
      {"release", release},
      {"kept_nodes", kept_nodes},
      {0},
  };
  static const Field fields[] = {
      {"main", get_main, NULL},
      {"kind", get_kind, NULL},
      {"target", get_target, NULL},
      {"outputs_known", get_outputs_known, NULL},
      {0},
  };
  add_methods(L, &graph_class, shared_methods);
  add_methods(L, &body_class, shared_methods);
  add_methods(L, &graph_class, methods);
  add_fields(L, &graph_class, fields);
  push_internal(L);
  lua_pushcfunction(L, is_node_loop);
  lua_setfield(L, -2, "is_node_loop");
  lua_pop(L, 1);
}
