#include "script/rules/soundness.h"

#include "script/rules/rule_set.h"
#include "script/rules/term.h"
#include "script/source.h"
#include "script/step.h"

typedef struct {
  lua_State *L;
  Arena *arena;
  SoundnessList *results;
  int tested;     // The stack index of the set of definitions that have had their turn.
  int whole_file; // Unless it is 0, the index of the step to run in place of a standard rule.

  // The rule that is being tested.
  Graph *workbench;
  const RuleDefinition *definition;
  int set, arguments;
} Session;

static bool run_on_workbench(void *data) {
  const Session *session = data;
  Script *script = script_of(session->L);
  size_t firing_count = session->definition->firing_count;
  bool skipped = script->options.skips_verification;
  script->options.skips_verification = true;
  bool is_done = step_run(session->L, session->set, session->arguments, session->workbench);
  script->options.skips_verification = skipped;
  return is_done && session->definition->firing_count != firing_count;
}

static Str copy_of_slot(const Session *session, int definition, int slot) {
  lua_getiuservalue(session->L, definition, slot);
  Str text = arena_copy(session->arena, check_str(session->L, -1));
  lua_pop(session->L, 1);
  return text;
}

// NULL when the rule has something to compare.
static const char *reason_to_skip(lua_State *L, int rule, int arguments,
                                  const RuleDefinition *definition) {
  if (definition->action != ACTION_REPLACE) return "it replaces nothing";
  if (definition->changes_values) return "it says changes_values = true";
  const Step *step = lua_touserdata(L, rule);
  push_scoped_arguments(L, rule, arguments);
  for (size_t i = 0; i < step->param_count; i++) {
    const ParamSpec *param = &step->params[i];
    if (param->default_text || param->is_optional) continue;
    if (!lua_istable(L, -1) || !lua_getfield(L, -1, param->name))
      return lua_pushfstring(L, "its parameter '%s' has no value", param->name);
    lua_pop(L, 1);
  }
  return NULL;
}

static Graph *push_empty_graph(lua_State *L) {
  Document **document = push_document_owner(L);
  *document = example_document_new(context_of(L), registry_of(L));
  check_context(L);
  push_owned_graphs(L);
  return document_main_graph(*document);
}

static void test_rule(Session *session, int rule, int arguments) {
  lua_State *L = session->L;
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  lua_getiuservalue(L, rule, STEP_BODY);
  int definition = lua_gettop(L);
  if (lua_rawgetp(L, session->tested, lua_touserdata(L, definition))) return;
  lua_pushvalue(L, definition);
  lua_rawsetp(L, session->tested, lua_touserdata(L, definition));

  Soundness *result = ARENA_NEW(session->arena, Soundness, 1);
  if (!result) raise_pending(L);
  *result = (Soundness){.name = copy_of_slot(session, definition, RULE_NAME),
                        .place = copy_of_slot(session, definition, RULE_PLACE),
                        .verdict = RULE_UNTESTED};
  check_context(L);
  const char *reason = reason_to_skip(L, rule, arguments, lua_touserdata(L, definition));
  if (reason) {
    result->remark = arena_copy(session->arena, str_from(reason));
  } else {
    session->workbench = push_empty_graph(L);
    session->definition = lua_touserdata(L, definition);
    push_as_runnable(
        L, session->whole_file && session->definition->is_standard ? session->whole_file : rule);
    session->set = lua_gettop(L);
    session->arguments = arguments;
    Arena *arena = push_arena(L);
    lua_newtable(L);
    lua_getiuservalue(L, definition, RULE_MATCH);
    Query query;
    read_query(L, -1, arena, session->workbench, -2, &query);
    if (!rule_test(session->arena, result,
                   &(RuleUnderTest){&query, session->workbench, run_on_workbench, session}))
      fail_within(context_of(L), "%s: rule %s", result->place.data, QUOTED(result->name));
  }
  SoundnessList *results = session->results;
  results->last = *(results->last ? &results->last->next : &results->first) = result;
  check_context(L);
}

static void test_step(Session *session, int index, int arguments) {
  lua_State *L = session->L;
  const Step *step = lua_touserdata(L, index);
  int top = lua_gettop(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (step->kind == STEP_RULE) test_rule(session, index, arguments);
  push_scoped_arguments(L, index, arguments);
  for (size_t i = 0; i < step->part_count; i++) {
    push_step_part(L, index, i);
    test_step(session, lua_gettop(L), lua_gettop(L) - 1);
    lua_pop(L, 1);
  }
  lua_settop(L, top);
}

// `others`, unless it is 0, is a list of further rules.
static void test_all(Session *session, int step, int others) {
  lua_State *L = session->L;
  lua_newtable(L);
  session->tested = lua_gettop(L);
  lua_pushnil(L);
  test_step(session, step, session->tested + 1);
  // A standard function may finish what its rules begin.
  session->whole_file = step;
  for (lua_Integer i = 1; others && lua_rawgeti(L, others, i); i++) {
    test_step(session, lua_gettop(L), session->tested + 1);
    lua_pop(L, 1);
  }
  lua_settop(L, session->tested - 1);
}

void test_rules_of(lua_State *L, int index, Arena *arena, SoundnessList *results) {
  test_all(&(Session){L, arena, .results = results}, lua_absindex(L, index), 0);
}

typedef struct {
  Session session;
  StepSource source;
} FileTest;

static int test_file(lua_State *L) {
  FileTest *request = lua_touserdata(L, 1);
  request->session.L = L;
  // A function among its steps may run rules that the file does not return. To hear of those, it
  // is loaded anew.
  reset_table(L, TABLE_FILES);
  reset_table(L, TABLE_DEFINED_RULES);
  script_of(L)->collects_rules = true;
  const EmbeddedFile *standard =
      request->source.text.data ? NULL : find_embedded("rules", str_from(request->source.name));
  if (standard)
    push_standard_step(L, standard->path, standard->text);
  else
    push_loaded_step(L, request->source);
  script_of(L)->collects_rules = false;
  push_table(L, TABLE_DEFINED_RULES);
  reset_table(L, TABLE_DEFINED_RULES);
  test_all(&request->session, lua_gettop(L) - 1, lua_gettop(L));
  return 0;
}

bool script_test_rules(Script *script, Arena *arena, StepSource source, SoundnessList *results) {
  bool has_tested =
      script_call(script, test_file, &(FileTest){{.arena = arena, .results = results}, source});
  script->collects_rules = false;
  return has_tested;
}
