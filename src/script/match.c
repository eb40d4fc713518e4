#include "script/match.h"

#include "rewrite/explain.h"
#include "script/rules/term.h"

typedef struct {
  Str pattern;
  Graph *graph;
  MatchHandler handler;
  void *data;
  Buffer *misses;
} Search;

// Resolves a name that is no global. Its upvalues are the module and the graph.
static int index_globals(lua_State *L) {
  Str name = check_str(L, 2);
  lua_pushvalue(L, 2);
  if (lua_rawget(L, lua_upvalueindex(1))) return 1;
  if (is_trusted(L) && lua_getglobal(L, name.data)) return 1;
  Graph *graph = lua_touserdata(L, lua_upvalueindex(2));
  if (graph_known_op(graph, name)) {
    push_op_term(L, 2);
    return 1;
  }
  Suggestion suggestion = graph_suggest_op(graph, name);
  suggest_key(L, lua_upvalueindex(1), &suggestion);
  if (name.size > 2 && suggestion.best.size)
    raise_error(L, "there is no op %s%s", QUOTED(name), HINT(&suggestion));
  raise_error(L, "there is no op %s; a capture's name goes in quotes", QUOTED(name));
}

static void push_globals(lua_State *L, Graph *graph) {
  push_environment(L);
  lua_newtable(L);
  lua_getfield(L, -2, "require");
  lua_pushliteral(L, "graft");
  lua_call(L, 1, 1);
  lua_pushvalue(L, -1);
  lua_setfield(L, -4, "graft");
  lua_pushlightuserdata(L, graph);
  lua_pushcclosure(L, index_globals, 2);
  lua_setfield(L, -2, "__index");
  lua_setmetatable(L, -2);
}

// Patterns with commas between them are several roots.
static void push_pattern(lua_State *L, const Search *search) {
  push_globals(L, search->graph);
  int globals = lua_gettop(L);
  lua_pushliteral(L, "return ");
  push_str(L, search->pattern);
  lua_concat(L, 2);
  push_chunk(L, check_str(L, -1), "pattern", globals);
  int first = lua_gettop(L);
  lua_call(L, 0, LUA_MULTRET);
  int count = lua_gettop(L) - first + 1;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (count == 1) return;
  lua_createtable(L, count, 0);
  lua_insert(L, first);
  for (int i = count; i > 0; i--) lua_rawseti(L, first, i);
}

static size_t search_graph(const Search *search, Matcher *matcher) {
  size_t found = 0;
  bool has_warned = false;
  EACH_BODY (body, search->graph)
    EACH_NODE (node, body) {
      if (!pattern_admits(matcher->query->roots, node->op)) continue;
      found += matcher_run(matcher, node, search->handler, search->data);
      if (failed(search->graph->context)) return found;
      if (!matcher->gave_up || has_warned) continue;
      graph_warn(search->graph, node, "there are too many ways to match to try them all");
      has_warned = true;
    }
  return found;
}

static int run_search(lua_State *L) {
  const Search *search = lua_touserdata(L, 1);
  Arena *arena = &push_scratch(L)->arena, *scratch = &push_scratch(L)->arena;
  lua_newtable(L);
  Predicates predicates = {L, lua_gettop(L)};
  push_pattern(L, search);
  Query query;
  read_query(L, -1, arena, search->graph, predicates.predicates, &query);
  query.tests = predicate_tests(&predicates);

  Matcher matcher;
  RuleOutcome outcome;
  if (matcher_init(&matcher, arena, scratch, &query) && search_graph(search, &matcher) == 0 &&
      search->misses && log_explain(&(RuleLog){0}, arena, search->graph, &matcher, &outcome))
    buffer_append(search->misses, outcome.explanation);
  check_context(L);
  return 0;
}

bool script_match(Script *script, Str pattern, Graph *graph, MatchHandler handler, void *data,
                  Buffer *misses) {
  if (script_call(script, run_search, &(Search){pattern, graph, handler, data, misses}))
    return true;
  if (graph->context->status == STATUS_FAILED) graph->context->status = STATUS_USAGE;
  return false;
}
