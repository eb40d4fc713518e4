// The table of facts, as rule files ask it and add to it.
#include "graph/effects.h"
#include "script/engine.h"

static Traits check_trait(lua_State *L, int index) {
  Suggestion suggestion = {.wanted = check_str(L, index)};
  for (int i = 0; i < TRAIT_COUNT; i++)
    if (str_is(suggestion.wanted, trait_names[i])) return (Traits)1 << i;
  for (int i = 0; i < TRAIT_COUNT; i++) suggestion_offer(&suggestion, str_from(trait_names[i]));
  raise_error(L, "there is no trait %s%s", QUOTED(suggestion.wanted), HINT(&suggestion));
}

// All the arguments from `first` on, of which there is at least one.
static Traits check_traits(lua_State *L, int first) {
  Traits traits = check_trait(L, first);
  for (int i = first + 1; i <= lua_gettop(L); i++) traits |= check_trait(L, i);
  return traits;
}

// A rule file may have declared facts since its step began.
static const Node *check_node_with_facts(lua_State *L) {
  const Node *node = check_node(L, 1);
  if (!graph_refresh_ops(node->body->graph)) raise_pending(L);
  return node;
}

static int node_has(lua_State *L) {
  lua_pushboolean(L, node_has_trait(check_node_with_facts(L), check_traits(L, 2)));
  return 1;
}

static int node_get_effect(lua_State *L) {
  lua_pushstring(L, effect_name(node_own_effect(check_node_with_facts(L))));
  return 1;
}

static int node_get_pure(lua_State *L) {
  lua_pushboolean(L, node_is_pure(check_node_with_facts(L)));
  return 1;
}

static int graph_has(lua_State *L) {
  Graph *graph = check_graph(L, 1);
  if (!graph_refresh_ops(graph)) raise_pending(L);
  lua_pushboolean(L, graph_has_trait(graph, check_traits(L, 2)));
  return 1;
}

static int graft_ops_with(lua_State *L) {
  Traits traits = check_traits(L, 1);
  size_t count;
  const Str *names = registry_ops_with(registry_of(L), &push_scratch(L)->arena, traits, &count);
  check_context(L);
  lua_createtable(L, (int)count, 0);
  for (size_t i = 0; i < count; i++) {
    lua_pushlstring(L, names[i].data, names[i].size);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

static int graft_declare_facts(lua_State *L) {
  Str name = check_str(L, 1);
  size_t count = check_list(L, 2, "the facts", NULL);
  const char **words = ARENA_NEW(&push_scratch(L)->arena, const char *, count + 1);
  check_context(L);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, 2, (lua_Integer)i + 1);
    words[i] = check_str(L, -1).data;
    lua_pop(L, 1);
  }
  if (!registry_declare_facts(registry_of(L), name, words)) raise_pending(L);
  return 0;
}

BINDINGS(facts) {
  static const luaL_Reg functions[] = {
      {"ops_with", graft_ops_with}, {"declare_facts", graft_declare_facts}, {0}};
  static const Field fields[] = {
      {"effect", node_get_effect, NULL}, {"pure", node_get_pure, NULL}, {0}};
  static const luaL_Reg node_methods[] = {{"has_trait", node_has}, {0}};
  static const luaL_Reg graph_methods[] = {{"has_trait", graph_has}, {0}};
  luaL_setfuncs(L, functions, 0);
  add_fields(L, &node_class, fields);
  add_methods(L, &node_class, node_methods);
  add_methods(L, &graph_class, graph_methods);
}
