// Bodies, nodes and values as Lua objects, one for each.
//
// Most handles are dropped at once, and a hash table is slow to fill and empty all the time. So a
// handle takes its place in an array, and is displaced to a table only if that place is occupied.
#include "script/handles/graphs.h"

const LuaClass body_class = {"body"}, node_class = {"node"}, value_class = {"value"},
               attributes_class = {"attribute table"};

typedef struct {
  GraphHandle *graph;
  union {
    Body *body;
    Node *node;
  };
  uint32_t id; // Of the node, or of the function's header.
  int32_t port;
} PartHandle;

// Stand in for a port in the key of a part that is not a value.
enum { KEY_NODE = -2, KEY_ATTRIBUTES = -3, KEY_BODY = -4 };

static lua_Integer place_of_part(const GraphHandle *graph, PartHandle part) {
  uint32_t kind = part.port == KEY_NODE ? 0 : part.port == 0 ? 1 : 2;
  return (lua_Integer)(part.id & (graph->window - 1)) * PLACES_PER_NODE + kind + 1;
}

// Nodes count from 1, so that Lua keeps them in an array when a rule holds on to most of them.
static lua_Integer key_of_part(PartHandle part) {
  return (lua_Integer)((uint64_t)((uint32_t)part.port - (uint32_t)KEY_NODE) << 32 | (part.id + 1));
}

// Pushes it only if there is one.
static bool find_displaced_part(lua_State *L, int graph, PartHandle part) {
  lua_getiuservalue(L, graph, DISPLACED_PARTS);
  bool is_found = lua_rawgeti(L, -1, key_of_part(part));
  lua_replace(L, -2);
  if (!is_found) lua_pop(L, 1);
  return is_found;
}

// The stack indices of what a new handle is made from.
typedef struct {
  int graph, placed_parts, metatable;
} Makings;

static void push_part_from(lua_State *L, const LuaClass *class, Makings makings, PartHandle part) {
  lua_Integer place = place_of_part(part.graph, part);
  const PartHandle *occupant =
      lua_rawgeti(L, makings.placed_parts, place) ? lua_touserdata(L, -1) : NULL;
  if (occupant && occupant->id == part.id && occupant->port == part.port) return;
  lua_pop(L, 1);
  if (part.graph->has_displaced_parts && find_displaced_part(L, makings.graph, part)) return;

  *(PartHandle *)push_object_with(L, class, sizeof part, 1, makings.metatable) = part;
  lua_pushvalue(L, makings.graph);
  lua_setiuservalue(L, -2, 1);
  // The collector may have run just now, and a finalizer with it.
  if (!lua_rawgeti(L, makings.placed_parts, place)) {
    lua_copy(L, -2, -1);
    lua_rawseti(L, makings.placed_parts, place);
    return;
  }
  part.graph->has_displaced_parts = true;
  lua_getiuservalue(L, makings.graph, DISPLACED_PARTS);
  lua_pushvalue(L, -3);
  lua_rawseti(L, -2, key_of_part(part));
  lua_pop(L, 2);
}

static void push_part(lua_State *L, const LuaClass *class, Graph *graph, PartHandle part) {
  int result = lua_gettop(L) + 1;
  luaL_checkstack(L, 12, NULL);
  part.graph = push_table_and_graph(L, graph);
  lua_getiuservalue(L, -1, PLACED_PARTS);
  push_part_from(L, class, (Makings){result + 1, result + 2, 0}, part);
  lua_copy(L, -1, result);
  lua_settop(L, result);
}

enum { UP_GRAPH = 1, UP_PLACED_PARTS, UP_NODE_METATABLE, UP_VALUE_METATABLE };

GraphHandle *push_handle_upvalues(lua_State *L, Graph *graph) {
  push_graph(L, graph);
  GraphHandle *handle = lua_touserdata(L, -1);
  lua_getiuservalue(L, -1, PLACED_PARTS);
  push_metatable(L, &node_class);
  push_metatable(L, &value_class);
  return handle;
}

void push_value_from_upvalues(lua_State *L, GraphHandle *graph, Value value) {
  bool is_node = value.port < 0;
  Makings makings = {lua_upvalueindex(UP_GRAPH), lua_upvalueindex(UP_PLACED_PARTS),
                     lua_upvalueindex(is_node ? UP_NODE_METATABLE : UP_VALUE_METATABLE)};
  PartHandle part = {graph, .node = value.node, value.node->id, is_node ? KEY_NODE : value.port};
  push_part_from(L, is_node ? &node_class : &value_class, makings, part);
}

static void push_node_part(lua_State *L, const LuaClass *class, Node *node, int32_t port) {
  if (node)
    push_part(L, class, node->body->graph,
              (PartHandle){.node = node, .id = node->id, .port = port});
  else
    lua_pushnil(L);
}

// A body's position can be taken again after an undo, but not the id of its header.
void push_body(lua_State *L, Body *body) {
  if (body)
    push_part(L, &body_class, body->graph,
              (PartHandle){.body = body,
                           .id = body->header ? body->header->id : UINT32_MAX,
                           .port = KEY_BODY});
  else
    lua_pushnil(L);
}

void push_node(lua_State *L, Node *node) {
  push_node_part(L, &node_class, node, KEY_NODE);
}

void push_value(lua_State *L, Value value) {
  push_node_part(L, value.port < 0 ? &node_class : &value_class, value.node,
                 value.port < 0 ? KEY_NODE : value.port);
}

void push_attributes(lua_State *L, Node *node) {
  push_node_part(L, &attributes_class, node, KEY_ATTRIBUTES);
}

Body *check_body(lua_State *L, int index) {
  const PartHandle *part = test_object(L, index, &body_class);
  if (!part && !test_object(L, index, &graph_class)) raise_expected(L, index, "graph or body");
  if (!part) return check_graph(L, index)->main;
  check_not_stale(L, part->graph);
  if (part->body->is_removed)
    raise_error(L, "function %s has been removed, or its addition undone",
                QUOTED(part->body->name));
  return part->body;
}

Graph *check_receiver(lua_State *L, Body **body) {
  Body *given = check_body(L, 1);
  *body = test_object(L, 1, &body_class) ? given : NULL;
  return given->graph;
}

static Node *live_node(lua_State *L, const PartHandle *part) {
  check_not_stale(L, part->graph);
  if (!node_is_live(part->node) || part->node->body->is_removed)
    raise_error(L, "%s has been removed, or its addition undone", LABEL(part->node));
  return part->node;
}

static const PartHandle *test_node_or_value(lua_State *L, int index) {
  const PartHandle *part = test_object(L, index, &node_class);
  return part ? part : test_object(L, index, &value_class);
}

static Value value_of(const PartHandle *part) {
  return (Value){part->node, part->port == KEY_NODE ? 0 : part->port};
}

Value test_value(lua_State *L, int index) {
  const PartHandle *part = test_node_or_value(L, index);
  if (!part) return (Value){0};
  live_node(L, part);
  return value_of(part);
}

Value peek_value(lua_State *L, int index) {
  const PartHandle *part = test_node_or_value(L, index);
  return part && !is_stale(part->graph) ? value_of(part) : (Value){0};
}

int64_t handle_rank(lua_State *L, int index) {
  const PartHandle *part = test_node_or_value(L, index);
  if (!part) part = test_object(L, index, &body_class);
  // The main body's id wraps round, and so comes first.
  return part ? ((int64_t)(uint32_t)(part->id + 1) << 31) + part->port : INT64_MAX;
}

Value check_value(lua_State *L, int index) {
  Value value = test_value(L, index);
  if (!value.node) raise_expected(L, index, "node or value");
  return value;
}

Node *check_node(lua_State *L, int index) {
  Node *node = test_value(L, index).node;
  if (!node) raise_expected(L, index, "node");
  return node;
}

Node *check_attributes(lua_State *L, int index) {
  return live_node(L, check_object(L, index, &attributes_class));
}

void check_belongs(lua_State *L, const Node *node, const Graph *graph, const Body *body) {
  if (node->body->graph != graph) raise_error(L, "%s belongs to another graph", LABEL(node));
  if (body && node->body != body) raise_error(L, "%s belongs to another body", LABEL(node));
}

Node *check_member(lua_State *L, int index) {
  Body *body;
  const Graph *graph = check_receiver(L, &body);
  Node *node = check_node(L, index);
  check_belongs(L, node, graph, body);
  return node;
}
