// The primitives that rewire, replace and remove nodes.
#include "graph/replace.h"
#include "script/engine.h"

static Graph *graph_of(const Node *node) {
  return node->body->graph;
}

static Value check_neighbour(lua_State *L, int index, const Node *node) {
  Value value = check_value(L, index);
  check_belongs(L, value.node, graph_of(node), node->body);
  return value;
}

static const Value *check_neighbours(lua_State *L, int index, const Node *node, size_t *count) {
  const Value *values = check_values(L, index, &push_scratch(L)->arena, count);
  for (size_t i = 0; i < *count; i++) check_belongs(L, values[i].node, graph_of(node), node->body);
  return values;
}

static int set_input(lua_State *L) {
  Node *node = check_node(L, 1);
  size_t position;
  if (!find_input(L, node, 2, &position))
    raise_error(L, "%s has no such input; it has %u, and :set_inputs changes how many", LABEL(node),
                node->input_count);
  Value value = check_neighbour(L, 3, node);
  EDIT(L, graph_of(node), node_set_input(graph_of(node), node, position, value));
  return 0;
}

static int set_inputs(lua_State *L) {
  Node *node = check_node(L, 1);
  lua_settop(L, 2);
  size_t count;
  const Value *values = check_neighbours(L, 2, node, &count);
  EDIT(L, graph_of(node), node_set_inputs(graph_of(node), node, values, count));
  return 0;
}

static int add_control_input(lua_State *L) {
  Node *node = check_node(L, 1), *other = check_neighbour(L, 2, node).node;
  EDIT(L, graph_of(node), node_add_control_input(graph_of(node), node, other));
  return 0;
}

static int remove_control_input(lua_State *L) {
  Node *node = check_node(L, 1), *other = check_neighbour(L, 2, node).node;
  EDIT(L, graph_of(node), node_remove_control_input(graph_of(node), node, other));
  return 0;
}

static int copy_control_inputs(lua_State *L) {
  Node *node = check_node(L, 1), *other = check_neighbour(L, 2, node).node;
  EDIT(L, graph_of(node), node_copy_control_inputs(graph_of(node), node, other));
  return 0;
}

static int wait_for(lua_State *L) {
  Node *node = check_node(L, 1);
  Value value = check_neighbour(L, 2, node);
  EDIT(L, graph_of(node), node_wait_for_value(graph_of(node), node, value));
  return 0;
}

static int move_control_uses(lua_State *L) {
  Node *node = check_member(L, 2), *replacement = check_neighbour(L, 3, node).node;
  EDIT(L, graph_of(node), node_move_control_uses(graph_of(node), node, replacement));
  return 0;
}

static int rewire(lua_State *L, bool (*primitive)(Graph *, Value, Value)) {
  const Node *node = check_member(L, 2);
  Value old = check_value(L, 2), replacement = check_neighbour(L, 3, node);
  EDIT(L, graph_of(node), primitive(graph_of(node), old, replacement));
  return 0;
}

static int replace_uses(lua_State *L) {
  return rewire(L, value_replace_uses);
}

static int move_uses(lua_State *L) {
  return rewire(L, value_move_uses);
}

// Only a node that was made for the purpose may take over the old one's name and control edges.
static bool can_inherit(lua_State *L, const Node *node) {
  const Frame *frame = script_of(L)->frame;
  uint32_t first_new =
      frame && frame->graph == graph_of(node) ? frame->first_new : graph_of(node)->node_count - 1;
  return node->id >= first_new && !node->uses && !node_is_pseudo(node);
}

static void replace_with_values(lua_State *L, Node *old, const Value *values, size_t count) {
  bool inherits = count > 0 && can_inherit(L, values[0].node);
  for (size_t i = 1; i < count; i++) inherits &= values[i].node->id <= values[0].node->id;
  uint32_t first_new = inherits ? values[0].node->id : UINT32_MAX;
  EDIT(L, graph_of(old), node_replace_values(graph_of(old), old, values, count, first_new));
}

static int replace(lua_State *L) {
  Node *old = check_member(L, 2);
  if (is_table(L, 3)) {
    size_t count;
    const Value *values = check_neighbours(L, 3, old, &count);
    replace_with_values(L, old, values, count);
    return 0;
  }
  Value value = check_neighbour(L, 3, old);
  if (test_object(L, 3, &node_class) && can_inherit(L, value.node))
    EDIT(L, graph_of(old), node_replace(graph_of(old), old, value.node));
  else
    replace_with_values(L, old, &value, 1);
  return 0;
}

static const NodeList *check_members(lua_State *L, int index) {
  size_t count = check_list(L, index, "a list of nodes", NULL);
  NodeList *nodes = &push_scratch(L)->nodes;
  for (size_t i = 1; i <= count; i++) {
    lua_rawgeti(L, index, (lua_Integer)i);
    Node *node = check_member(L, -1);
    if (!vec_push(node_context(node), nodes, node)) raise_pending(L);
    lua_pop(L, 1);
  }
  return nodes;
}

static int remove_nodes(lua_State *L) {
  Graph *graph = check_body(L, 1)->graph;
  if (is_table(L, 2)) {
    const NodeList *nodes = check_members(L, 2);
    EDIT(L, graph, nodes_remove(graph, nodes->items, nodes->count));
  } else {
    Node *node = check_member(L, 2);
    EDIT(L, graph, node_remove(graph, node));
  }
  return 0;
}

static int remove_unused(lua_State *L) {
  Node *node = check_member(L, 2);
  EDIT(L, graph_of(node), node_remove_unused(graph_of(node), node));
  lua_pushboolean(L, !node_is_live(node));
  return 1;
}

static int set_order(lua_State *L) {
  Body *body = check_body(L, 1);
  const NodeList *order = check_members(L, 2);
  EDIT(L, body->graph, body_set_order(body->graph, body, order->items, order->count));
  return 0;
}

BINDINGS(edits) {
  static const luaL_Reg node_methods[] = {
      {"set_input", set_input},
      {"set_inputs", set_inputs},
      {"add_control_input", add_control_input},
      {"remove_control_input", remove_control_input},
      {"copy_control_inputs", copy_control_inputs},
      {"wait_for", wait_for},
      {0},
  };
  static const luaL_Reg body_methods[] = {
      {"replace_uses", replace_uses},
      {"move_uses", move_uses},
      {"move_control_uses", move_control_uses},
      {"replace", replace},
      {"remove", remove_nodes},
      {"remove_unused", remove_unused},
      {"set_order", set_order},
      {0},
  };
  add_methods(L, &node_class, node_methods);
  add_methods(L, &graph_class, body_methods);
  add_methods(L, &body_class, body_methods);
}
