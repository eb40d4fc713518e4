// graft.pass, graft.passes, the ways to combine steps, and graph:run.
#include "script/step.h"
#include "shapes/run_check.h"

static const LuaClass catalog_class = {"list of passes"};
const LuaClass host_class = {"host"};

// Its upvalue is the name.
static int define_pass(lua_State *L) {
  static const char *const options[] = {"run", "params", "doc", "keeps_shapes", NULL};
  if (check_list(L, 1, "a pass", options) > 0 || lua_getfield(L, 1, "run") != LUA_TFUNCTION)
    raise_error(L, "a pass needs `run = function(graph, params) ... end`");
  lua_getfield(L, 1, "keeps_shapes");
  Step *step = push_step(L, STEP_FUNCTION, check_str(L, lua_upvalueindex(1)));
  step->is_named = true;
  step->keeps_shapes = lua_toboolean(L, -2);
  lua_pushvalue(L, -3);
  lua_setiuservalue(L, -2, STEP_BODY);
  step_declare(L, step, 1);
  return 1;
}

static int graft_pass(lua_State *L) {
  check_str(L, 1);
  lua_settop(L, 1);
  lua_pushcclosure(L, define_pass, 1);
  return 1;
}

static int graft_sequence(lua_State *L) {
  push_composite(L, STEP_SEQUENCE, 1);
  return 1;
}

static int graft_fixpoint(lua_State *L) {
  push_composite(L, STEP_FIXPOINT, 1);
  return 1;
}

static int graft_first_of(lua_State *L) {
  push_composite(L, STEP_FIRST_OF, 1);
  return 1;
}

static int graft_decline(lua_State *L) {
  Str reason = lua_isnoneornil(L, 1) ? STR("it gave no reason") : check_str(L, 1);
  if (reason.size > MESSAGE_CAPACITY) reason.size = MESSAGE_CAPACITY;
  Buffer *text = &push_scratch(L)->text;
  buffer_append_message(text, reason);
  fail(context_of(L), STATUS_DECLINED, "%.*s", (int)text->size, text->size ? text->data : "");
  raise_pending(L);
}

// For a host's own call, which is a whole run. It does not raise.
static bool run_and_check(lua_State *L, int step, int arguments, Graph *graph) {
  Transaction run = graph_begin(graph);
  RunCheck check = run_check_begin(graph);
  if (step_run(L, step, arguments, graph)) graph_verify_edits(graph, run);
  run_check_end(&check, run);
  return graph_merge(graph, run);
}

static bool wants_verification(lua_State *L, int options) {
  if (lua_isnoneornil(L, options)) return true;
  if (check_list(L, options, "the options of a run", (const char *const[]){"verify", NULL}) > 0 ||
      (raw_field(L, options, "verify") && !lua_isboolean(L, -1)))
    raise_error(L, "the options of a run are written as { verify = false }");
  return lua_isnil(L, -1) || lua_toboolean(L, -1);
}

static int graph_run(lua_State *L) {
  Graph *graph = check_graph(L, 1);
  Context *context = graph->context;
  ScriptOptions *options = &script_of(L)->options;
  bool skipped = options->skips_verification, skips = !wants_verification(L, 4) || skipped;
  lua_settop(L, 3);
  push_as_runnable(L, 2);
  check_arguments(L, 4, 3, ARGUMENTS_FOR_RUN);
  options->skips_verification = skips;
  bool succeeded = (script_of(L)->frame ? step_run : run_and_check)(L, 4, 3, graph);
  options->skips_verification = skipped;
  deliver_guest_diagnostics(L);
  if (!succeeded && context->status != STATUS_DECLINED) raise_pending(L);
  lua_pushboolean(L, succeeded);
  if (succeeded) return 1;
  char reason[MESSAGE_CAPACITY];
  memcpy(reason, context->message, sizeof reason);
  clear_error(context);
  lua_pushstring(L, reason);
  return 2;
}

// step { key = value } is the step with those arguments.
static int bind_arguments(lua_State *L) {
  check_object(L, 1, &step_class);
  if (test_object(L, 2, &graph_class))
    raise_error(L, "calling a step only gives it parameters; graph:run(step) runs it");
  lua_settop(L, 2);
  check_arguments(L, 1, 2, ARGUMENTS_FOR_LATER);
  lua_pushnil(L);
  if (lua_isnil(L, 2) || !lua_next(L, 2)) {
    lua_settop(L, 1);
    return 1;
  }
  push_copy(L, 2);
  push_step_copy(L, 1);
  push_scoped_arguments(L, 1, -2);
  lua_setiuservalue(L, -2, STEP_ARGUMENTS);
  return 1;
}

static int step_name(lua_State *L) {
  push_str(L, ((const Step *)check_object(L, 1, &step_class))->name);
  return 1;
}

static int step_doc(lua_State *L) {
  push_str(L, ((const Step *)check_object(L, 1, &step_class))->doc);
  return 1;
}

static int step_tostring(lua_State *L) {
  const Step *step = check_object(L, 1, &step_class);
  lua_pushfstring(L, "%s %s", step->kind == STEP_RULE ? "rule" : "step", QUOTED(step->name));
  return 1;
}

static int catalog_index(lua_State *L) {
  push_known_step(L, check_str(L, 2));
  return 1;
}

static int catalog_pairs(lua_State *L) {
  Arena *arena = &push_scratch(L)->arena;
  push_step_names(L);
  size_t count;
  const Str *names = sorted_keys(L, -1, arena, &count);
  return push_pairs_of(L, 1, names, count);
}

static int host_index(lua_State *L) {
  push_members(L, &host_class);
  lua_pushvalue(L, 2);
  lua_rawget(L, -2);
  return 1;
}

BINDINGS(steps) {
  static const luaL_Reg functions[] = {{"pass", graft_pass},         {"sequence", graft_sequence},
                                       {"fixpoint", graft_fixpoint}, {"first_of", graft_first_of},
                                       {"decline", graft_decline},   {0}};
  static const luaL_Reg graph_methods[] = {{"run", graph_run}, {0}};
  static const luaL_Reg step_methods[] = {
      {"__call", bind_arguments}, {"__tostring", step_tostring}, {0}};
  static const Field step_fields[] = {{"name", step_name, NULL}, {"doc", step_doc, NULL}, {0}};
  static const luaL_Reg catalog_methods[] = {
      {"__index", catalog_index}, {"__pairs", catalog_pairs}, {0}};
  static const luaL_Reg host_methods[] = {{"__index", host_index}, {0}};
  luaL_setfuncs(L, functions, 0);
  add_methods(L, &graph_class, graph_methods);
  add_methods(L, &step_class, step_methods);
  add_fields(L, &step_class, step_fields);
  add_methods(L, &catalog_class, catalog_methods);
  push_object(L, &catalog_class, 1, 0);
  lua_setfield(L, -2, "passes");
  add_methods(L, &host_class, host_methods);
  push_object(L, &host_class, 1, 0);
  lua_setfield(L, -2, "host");
}
