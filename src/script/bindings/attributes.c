// node.attr, body.attr and graft.attr.
#include "graph/edit.h"
#include "script/engine.h"
#include "script/tensor.h"

static void push_known_attr_names(lua_State *L) {
  push_table(L, TABLE_ATTRS);
  lua_Integer version = (lua_Integer)registry_version(registry_of(L)) + 1;
  lua_rawgeti(L, -1, 1);
  bool is_current = lua_tointeger(L, -1) == version;
  lua_pop(L, 1);
  if (is_current) return;

  size_t count = 0;
  const Str *ops = registry_names(registry_of(L), &push_scratch(L)->arena, &count);
  push_table(L, TABLE_ATTRS);
  for (size_t i = 0; ops && i < count; i++) {
    const OpDef *def = registry_find(registry_of(L), ops[i]);
    for (uint32_t j = 0; def && j < def->attr_count; j++) {
      lua_pushboolean(L, true);
      lua_setfield(L, -2, def->attrs[j].name.data);
    }
  }
  check_context(L);
  lua_pushinteger(L, version);
  lua_rawseti(L, -2, 1);
}

// Asking any node for `T` or `strides` is fair. Asking for what no op has, but this one nearly has,
// is a slip.
static void check_not_misspelt(lua_State *L, const OpDef *def, Str name) {
  if (!def || op_def_attr(def, name)) return;
  Suggestion suggestion = {.wanted = name};
  for (uint32_t i = 0; i < def->attr_count; i++) suggestion_offer(&suggestion, def->attrs[i].name);
  if (!suggestion.best.size) return;
  push_known_attr_names(L);
  push_str(L, name);
  if (!lua_rawget(L, -2)) check_attr_name(L, def, name);
}

static const OpDef *definition_of(const Node *node) {
  return node_is_pseudo(node) ? NULL : node->op->def;
}

static int get_attr(lua_State *L) {
  const Node *node = check_attributes(L, 1);
  Str name = check_str(L, 2);
  Attr attr = node_attr(node, name);
  if (!attr_exists(attr)) {
    check_not_misspelt(L, definition_of(node), name);
    return 0;
  }
  bool needs_arena = attr.kind == ATTR_SHAPE || attr.kind == ATTR_FUNC;
  if (attr_is(attr, ATTR_TENSOR))
    push_tensor_attr(L, node->body->graph, attr);
  else
    push_attr(L, needs_arena ? &push_scratch(L)->arena : NULL, attr);
  return return_copy(L, "keep it in a variable, change that, and assign it to the attribute");
}

static int set_attr(lua_State *L) {
  Node *node = check_attributes(L, 1);
  Graph *graph = node->body->graph;
  Str name = check_str(L, 2);
  Attr old = node_own_attr(node, name);
  const OpDef *op = definition_of(node);
  const OpAttr *def = op && attr_exists(old) ? op_def_attr(op, name) : check_attr_name(L, op, name);
  // Plain numbers take the constant's own type.
  if (def && def->kind == ATTR_TENSOR && !def->is_list && !lua_isnil(L, 3) && !lua_isuserdata(L, 3))
    convert_to_tensor(L, 3, node_type(node, "dtype"));
  Attr value = check_attr(L, 3, &push_scratch(L)->arena, name, def, old);
  EDIT(L, graph, node_set_attr(graph, node, name, attr_for_graph(graph, value)));
  return 0;
}

static int attr_pairs(lua_State *L) {
  const Node *node = check_attributes(L, 1);
  Arena *arena = &push_scratch(L)->arena;
  size_t count = 0;
  const NamedAttr *attrs = node_attrs(arena, node, &count);
  Str *names = ARENA_NEW(arena, Str, count);
  check_context(L);
  for (size_t i = 0; i < count; i++) names[i] = attrs[i].name;
  return push_pairs_of(L, 1, names, count);
}

static int attr_tostring(lua_State *L) {
  const Node *node = check_attributes(L, 1);
  Scratch *scratch = push_scratch(L);
  size_t count = 0;
  const NamedAttr *attrs = node_attrs(&scratch->arena, node, &count);
  buffer_push(&scratch->text, '{');
  for (size_t i = 0; attrs && i < count; i++) {
    if (i > 0) buffer_append(&scratch->text, STR(", "));
    buffer_append_printable(&scratch->text, attrs[i].name);
    buffer_append(&scratch->text, STR(" = "));
    attr_print(&scratch->text, attrs[i].value);
  }
  buffer_push(&scratch->text, '}');
  check_context(L);
  push_str(L, buffer_str(&scratch->text));
  return 1;
}

static int graft_attr(lua_State *L) {
  Suggestion suggestion = {.wanted = check_str(L, 1)};
  if (lua_isnoneornil(L, 2)) raise_expected(L, 2, "a value");
  for (int i = 2 * ATTR_STRING; i < 2 * ATTR_PLACEHOLDER; i++) {
    OpAttr def = {.kind = (AttrKind)(i / 2), .is_list = i % 2};
    Str type = str_from(attr_type_name(def.kind, def.is_list));
    suggestion_offer(&suggestion, type);
    if (!str_equal(type, suggestion.wanted)) continue;
    push_typed_attr(L, check_attr(L, 2, &push_scratch(L)->arena, STR("value"), &def, (Attr){0}));
    return 1;
  }
  raise_error(L, "there is no attribute type %s%s", QUOTED(suggestion.wanted), HINT(&suggestion));
}

static int node_get_attr(lua_State *L) {
  push_attributes(L, check_node(L, 1));
  return 1;
}

static int body_get_attr(lua_State *L) {
  push_attributes(L, check_body(L, 1)->header);
  return 1;
}

static int node_has_attr(lua_State *L) {
  const Node *node = check_node(L, 1);
  lua_pushboolean(L, attr_exists(node_own_attr(node, check_str(L, 2))));
  return 1;
}

BINDINGS(attributes) {
  static const luaL_Reg methods[] = {{"__index", get_attr},
                                     {"__newindex", set_attr},
                                     {"__pairs", attr_pairs},
                                     {"__tostring", attr_tostring},
                                     {0}};
  static const luaL_Reg node_methods[] = {{"has_attr", node_has_attr}, {0}};
  static const Field node_fields[] = {{"attr", node_get_attr, NULL}, {0}};
  static const Field body_fields[] = {{"attr", body_get_attr, NULL}, {0}};
  add_methods(L, &attributes_class, methods);
  add_methods(L, &node_class, node_methods);
  add_fields(L, &node_class, node_fields);
  add_fields(L, &body_class, body_fields);
  lua_pushcfunction(L, graft_attr);
  lua_setfield(L, -2, "attr");
}
