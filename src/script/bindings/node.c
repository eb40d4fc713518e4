// What nodes and values say about themselves.
#include "graph/device_name.h"
#include "graph/edit.h"
#include "graph/keep.h"
#include "graph/verify.h"
#include "script/engine.h"
#include "script/tensor.h"

#include <stdlib.h>

enum { LONGEST_GLOB = 1024, MOST_LISTED_OUTPUTS = 1 << 20, MOST_SHOWN_INPUTS = 8 };

static int return_str(lua_State *L, Str text) {
  push_str(L, text);
  return 1;
}

static int return_boolean(lua_State *L, bool value) {
  lua_pushboolean(L, value);
  return 1;
}

static int get_name(lua_State *L) {
  return return_str(L, check_node(L, 1)->name);
}

static int set_name(lua_State *L) {
  Node *node = check_node(L, 1);
  Str name = check_str(L, 3);
  EDIT(L, node->body->graph, node_rename(node->body->graph, node, name));
  return 0;
}

static int get_op(lua_State *L) {
  return return_str(L, check_node(L, 1)->op->name);
}

static int set_op(lua_State *L) {
  Node *node = check_node(L, 1);
  Str op = check_str(L, 3);
  check_op_name(L, node->body->graph, op);
  EDIT(L, node->body->graph, node_set_op(node->body->graph, node, op));
  return 0;
}

static int get_device(lua_State *L) {
  return return_str(L, node_device(check_node(L, 1)));
}

static int set_device(lua_State *L) {
  Node *node = check_node(L, 1);
  Str device = lua_isnil(L, 3) ? STR("") : check_str(L, 3);
  if (!check_device_name(node_context(node), device)) raise_pending(L);
  EDIT(L, node->body->graph, node_set_device(node->body->graph, node, device));
  return 0;
}

static int get_body(lua_State *L) {
  push_body(L, check_node(L, 1)->body);
  return 1;
}

static int get_scope(lua_State *L) {
  return return_str(L, node_scope(check_node(L, 1)));
}

static int get_live(lua_State *L) {
  const Node *node = peek_value(L, 1).node;
  return return_boolean(L, node && node_is_live(node) && !node->body->is_removed);
}

static int get_kept(lua_State *L) {
  return return_boolean(L, node_keep_reasons(check_node(L, 1)) != 0);
}

static int get_may_be_output(lua_State *L) {
  return return_boolean(L, node_may_be_output(check_node(L, 1)));
}

static int get_stateful(lua_State *L) {
  return return_boolean(L, node_is_stateful(check_node(L, 1)));
}

static int get_has_effects(lua_State *L) {
  return return_boolean(L, node_has_effects(check_node(L, 1)));
}

static int get_commutative(lua_State *L) {
  return return_boolean(L, node_is_commutative(check_node(L, 1)));
}

static int get_disposable(lua_State *L) {
  return return_boolean(L, node_is_disposable(check_node(L, 1)));
}

// TensorFlow ignores an attribute that it does not know.
static int get_sound(lua_State *L) {
  unsigned faults = node_verify(check_node(L, 1), NULL, NULL);
  return return_boolean(L, !(faults & ~(unsigned)FAULT_UNKNOWN_ATTR));
}

// Unlike the list of consumers, this stops at the second one.
static int get_sole_consumer(lua_State *L) {
  Node *consumer = NULL;
  EACH_USE (use, check_node(L, 1)) {
    if (use->port == PORT_CONTROL) continue;
    if (node_is_pseudo(use->consumer) || (consumer && use->consumer != consumer)) return 0;
    consumer = use->consumer;
  }
  push_node(L, consumer);
  return 1;
}

static int get_output_count(lua_State *L) {
  int64_t count = node_output_count(check_node(L, 1));
  if (count >= 0) lua_pushinteger(L, count);
  return count >= 0;
}

static int input(lua_State *L) {
  const Node *node = check_node(L, 1);
  size_t position;
  push_value(L, find_input(L, node, 2, &position) ? node_input(node, position) : (Value){0});
  return 1;
}

static int inputs(lua_State *L) {
  const Node *node = check_node(L, 1);
  lua_createtable(L, (int)node->input_count, 0);
  for (uint32_t i = 0; i < node->input_count; i++) {
    push_value(L, node_input(node, i));
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return return_copy(L, "use :set_input or :set_inputs");
}

static int control_inputs(lua_State *L) {
  const Node *node = check_node(L, 1);
  lua_createtable(L, (int)node->control_count, 0);
  for (uint32_t i = 0; i < node->control_count; i++) {
    push_node(L, node_control_input(node, i));
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return return_copy(L, "use :add_control_input or :remove_control_input");
}

static int output(lua_State *L) {
  Node *node = check_node(L, 1);
  lua_Integer port = luaL_checkinteger(L, 2);
  int64_t count = node_output_count(node);
  if (port < 0 || port >= (count < 0 ? PORT_SPELLED : count) || port >= PORT_SPELLED)
    raise_error(L, "%s has no output %lld; outputs count from 0", LABEL(node), (long long)port);
  push_value(L, node_output(node, (int32_t)port));
  return 1;
}

static int outputs(lua_State *L) {
  Node *node = check_node(L, 1);
  int64_t count = node_output_count(node);
  if (count < 0 || count > MOST_LISTED_OUTPUTS)
    raise_error(L, "it is not known how many outputs %s has", LABEL(node));
  lua_createtable(L, (int)count, 0);
  for (int32_t port = 0; port < count; port++) {
    push_value(L, node_output(node, port));
    lua_rawseti(L, -2, (lua_Integer)port + 1);
  }
  return return_copy(L, "use graph:replace_uses");
}

static int compare_ids(const void *a, const void *b) {
  uint32_t left = (*(Node *const *)a)->id, right = (*(Node *const *)b)->id;
  return COMPARE(left, right);
}

// Each once, oldest first.
static int push_consumers(lua_State *L, const Node *node, int32_t first_port, int32_t last_port) {
  NodeList *found = &push_scratch(L)->nodes;
  EACH_USE (use, node) {
    if (use->port < first_port || use->port > last_port || (use->consumer->flags & NODE_ANCHOR))
      continue;
    if (!vec_push(node_context(node), found, use->consumer)) raise_pending(L);
  }
  if (found->count > 1) qsort((void *)found->items, found->count, sizeof(Node *), compare_ids);
  size_t count = 0;
  for (size_t i = 0; i < found->count; i++)
    if (i == 0 || found->items[i] != found->items[i - 1]) found->items[count++] = found->items[i];
  push_nodes(L, found->items, count);
  return return_copy(L, "edit the consumers' inputs");
}

static int consumers(lua_State *L) {
  return push_consumers(L, check_node(L, 1), 0, INT32_MAX);
}

static int control_consumers(lua_State *L) {
  return push_consumers(L, check_node(L, 1), PORT_CONTROL, PORT_CONTROL);
}

static int value_consumers(lua_State *L) {
  Value value = check_value(L, 1);
  return push_consumers(L, value.node, value.port, value.port);
}

static int callees(lua_State *L) {
  const Node *node = check_node(L, 1);
  BodyList *found = &push_scratch(L)->bodies;
  if (!node_callees(node, found)) raise_pending(L);
  push_bodies(L, found->items, found->count);
  return return_copy(L, "assign to the attribute that names the function");
}

static int in_scope(lua_State *L) {
  const Node *node = check_node(L, 1);
  Str glob = check_str(L, 2);
  if (glob.size > LONGEST_GLOB) raise_error(L, "a glob has a limit of %d bytes", LONGEST_GLOB);
  if (str_ends_with(glob, STR("/"))) glob.size--;
  char below[LONGEST_GLOB + 2];
  memcpy(below, glob.data, glob.size);
  below[glob.size] = '/';
  below[glob.size + 1] = '*';
  return return_boolean(L, glob.size == 0 || str_matches_glob(node->name, glob) ||
                               str_matches_glob(node->name, (Str){below, glob.size + 2}));
}

static int keep_reasons(lua_State *L) {
  unsigned reasons = node_keep_reasons(check_node(L, 1));
  lua_newtable(L);
  for (int bit = 0, count = 0; keep_reason_names[bit]; bit++) {
    if (!(reasons >> bit & 1)) continue;
    lua_pushstring(L, keep_reason_names[bit]);
    lua_rawseti(L, -2, ++count);
  }
  return 1;
}

static int are_equal(lua_State *L) {
  Value value = peek_value(L, 1);
  return return_boolean(L, value.node && value_equal(value, peek_value(L, 2)));
}

static void append_value(Buffer *out, Value value) {
  if (value.port == PORT_CONTROL) buffer_push(out, '^');
  buffer_append_printable(out, value.node->name);
  if (value.port >= PORT_SPELLED)
    buffer_append(out, STR(":?"));
  else if (value.port > 0)
    buffer_format(out, ":%d", value.port);
}

// As in "y = Mul(x, two, ^check)".
static void append_node(Buffer *out, const Node *node) {
  buffer_append_printable(out, node->name);
  buffer_append(out, STR(" = "));
  buffer_append_printable(out, node->op->name);
  buffer_push(out, '(');
  for (uint32_t i = 0; i < node_edge_count(node) && i < MOST_SHOWN_INPUTS; i++) {
    if (i > 0) buffer_append(out, STR(", "));
    append_value(out, edge_value(&node->inputs[i]));
  }
  buffer_append(out, node_edge_count(node) > MOST_SHOWN_INPUTS ? STR(", ...)") : STR(")"));
}

static int to_string(lua_State *L) {
  Value value = peek_value(L, 1);
  if (!value.node) return return_str(L, STR("a node of a closed graph"));
  Buffer *text = &push_scratch(L)->text;
  if (test_object(L, 1, &node_class) && node_is_live(value.node))
    append_node(text, value.node);
  else
    append_value(text, value);
  if (!node_is_live(value.node)) buffer_append(text, STR(" (removed)"));
  check_context(L);
  return return_str(L, buffer_str(text));
}

static int value_get_node(lua_State *L) {
  push_node(L, check_node(L, 1));
  return 1;
}

static int value_get_index(lua_State *L) {
  Value value = check_value(L, 1);
  if (value.port < PORT_SPELLED) lua_pushinteger(L, value.port);
  return value.port < PORT_SPELLED;
}

static int value_get_name(lua_State *L) {
  Value value = check_value(L, 1);
  Buffer *text = &push_scratch(L)->text;
  if (value.port < PORT_SPELLED) {
    buffer_append(text, value.node->name);
    if (value.port > 0) buffer_format(text, ":%d", value.port);
  } else {
    value_spell(text, value);
  }
  check_context(L);
  return return_str(L, buffer_str(text));
}

static int value_get_dtype(lua_State *L) {
  push_dtype(L, value_dtype(check_value(L, 1)));
  return 1;
}

static int value_get_constant(lua_State *L) {
  push_constant(L, check_value(L, 1));
  return 1;
}

BINDINGS(node) {
  static const Field fields[] = {
      {"name", get_name, set_name},
      {"op", get_op, set_op},
      {"device", get_device, set_device},
      {"body", get_body, NULL},
      {"scope", get_scope, NULL},
      {"live", get_live, NULL},
      {"kept", get_kept, NULL},
      {"may_be_output", get_may_be_output, NULL},
      {"stateful", get_stateful, NULL},
      {"has_effects", get_has_effects, NULL},
      {"commutative", get_commutative, NULL},
      {"disposable", get_disposable, NULL},
      {"sound", get_sound, NULL},
      {"sole_consumer", get_sole_consumer, NULL},
      {"output_count", get_output_count, NULL},
      {0},
  };
  static const luaL_Reg methods[] = {
      {"input", input},
      {"inputs", inputs},
      {"control_inputs", control_inputs},
      {"output", output},
      {"outputs", outputs},
      {"consumers", consumers},
      {"control_consumers", control_consumers},
      {"callees", callees},
      {"in_scope", in_scope},
      {"keep_reasons", keep_reasons},
      {"__eq", are_equal},
      {"__tostring", to_string},
      {0},
  };
  static const Field value_fields[] = {
      {"node", value_get_node, NULL},         {"index", value_get_index, NULL},
      {"name", value_get_name, NULL},         {"dtype", value_get_dtype, NULL},
      {"constant", value_get_constant, NULL}, {0},
  };
  static const luaL_Reg value_methods[] = {
      {"consumers", value_consumers}, {"__eq", are_equal}, {"__tostring", to_string}, {0}};
  add_fields(L, &node_class, fields);
  add_methods(L, &node_class, methods);
  add_fields(L, &value_class, value_fields);
  add_methods(L, &value_class, value_methods);
}
