#include "base/diagnostics.h"
#include "model/settle.h"
#include "script/sandbox/guards.h"
#include "script/step.h"
#include "shapes/run_check.h"

struct Plan {
  Script *script;
  Arena arena;
  // References in Lua's registry: a sequence of the steps, and the settings as arguments.
  int steps, arguments;
};

typedef struct {
  Plan *plan;
  const StepSource *steps;
  size_t step_count;
  const Setting *settings;
  size_t setting_count;
} PlanRequest;

static void push_settings(lua_State *L, const PlanRequest *request) {
  Arena *arena = &request->plan->arena;
  lua_createtable(L, 0, (int)request->setting_count);
  for (size_t i = 0; i < request->setting_count; i++) {
    Setting setting = request->settings[i];
    setting.key = arena_copy(arena, setting.key);
    setting.value = arena_copy(arena, setting.value);
    SettingValue *value = ARENA_NEW(arena, SettingValue, 1);
    check_context(L);
    push_str(L, setting.key);
    lua_pushvalue(L, -1);
    const SettingValue *earlier = lua_rawget(L, -3) ? lua_touserdata(L, -1) : NULL;
    lua_pop(L, 1);
    setting.earlier = earlier ? &earlier->setting : NULL;
    *value = (SettingValue){.setting = setting, .arena = arena};
    lua_pushlightuserdata(L, value);
    lua_rawset(L, -3);
  }
}

static int load_plan(lua_State *L) {
  const PlanRequest *request = lua_touserdata(L, 1);
  lua_createtable(L, (int)request->step_count, 0);
  for (size_t i = 0; i < request->step_count; i++) {
    push_loaded_step(L, request->steps[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  push_composite(L, STEP_SEQUENCE, -1);
  push_settings(L, request);
  check_arguments(L, -2, -1, ARGUMENTS_FOR_PLAN);
  request->plan->arguments = luaL_ref(L, LUA_REGISTRYINDEX);
  request->plan->steps = luaL_ref(L, LUA_REGISTRYINDEX);
  return 0;
}

Plan *plan_new(Script *script, const StepSource *steps, size_t step_count, const Setting *settings,
               size_t setting_count) {
  Plan *plan = mem_alloc(script->context, sizeof *plan);
  if (!plan) return NULL;
  *plan = (Plan){script, {.context = script->context}, LUA_NOREF, LUA_NOREF};
  PlanRequest request = {plan, steps, step_count, settings, setting_count};
  if (script_call(script, load_plan, &request)) return plan;
  plan_free(plan);
  return NULL;
}

void plan_free(Plan *plan) {
  if (!plan) return;
  Script *script = plan->script;
  luaL_unref(script->L, LUA_REGISTRYINDEX, plan->steps);
  luaL_unref(script->L, LUA_REGISTRYINDEX, plan->arguments);
  arena_free(&plan->arena);
  mem_free(script->context, plan);
}

typedef struct {
  const Plan *plan;
  Run run;
  Frame root;
  Transaction *transactions;
} PlanRun;

static void run_on_graph(lua_State *L, int steps, int arguments, Graph *graph) {
  const Step *list = lua_touserdata(L, steps);
  for (size_t i = 0; i < list->part_count && !failed(graph->context); i++) {
    const Step *step = push_step_part(L, steps, i);
    if (!step_run(L, -1, arguments, graph) && graph->context->status == STATUS_DECLINED)
      fail_within(graph->context, "%s declined", step->name.data);
    lua_pop(L, 1);
  }
}

static int run_plan(lua_State *L) {
  PlanRun *state = lua_touserdata(L, 1);
  Run *run = &state->run;
  lua_rawgeti(L, LUA_REGISTRYINDEX, state->plan->steps);
  lua_rawgeti(L, LUA_REGISTRYINDEX, state->plan->arguments);
  for (run->graph_index = 0; run->graph_index < run->document->graphs.count; run->graph_index++) {
    Graph *graph = run->document->graphs.items[run->graph_index];
    run->transaction = state->transactions[run->graph_index];
    state->root.child_count = 0;
    reseed_random(L);
    RunCheck check = run_check_begin(graph);
    run_on_graph(L, 2, 3, graph);
    model_settle(graph, run->document->target);
    run_check_end(&check, run->transaction);
    if (!diagnostics_allow(graph->context)) raise_pending(L);
  }
  return 0;
}

static void run_with_frame(Script *script, PlanRun *state) {
  Frame *outer_frame = script->frame;
  Run *outer_run = script->run;
  script->frame = &state->root;
  script->run = &state->run;
  script_call(script, run_plan, state);
  script->frame = outer_frame;
  script->run = outer_run;
}

// Each step has answered for its own edits.
static void end_verified(Graph *graph, Transaction transaction) {
  if (graph_tie_to_frames(graph)) transaction.edit_count = graph_edit_count(graph);
  graph_end(graph, transaction);
}

bool plan_run(Plan *plan, Document *document, RunOptions options, Arena *arena,
              StepResult **results) {
  StepResult all = {.kind = STEP_SEQUENCE};
  PlanRun state = {.plan = plan,
                   .run = {.options = options,
                           .arena = arena,
                           .document = document,
                           .settings = plan->arguments},
                   .root = {.result = &all, .decline = LUA_NOREF},
                   .transactions = ARENA_NEW(arena, Transaction, document->graphs.count)};
  *results = NULL;
  if (!state.transactions) return false;
  for (size_t i = 0; i < document->graphs.count; i++)
    state.transactions[i] = graph_begin(document->graphs.items[i]);
  run_with_frame(plan->script, &state);
  for (size_t i = document->graphs.count; i-- > 0;)
    end_verified(document->graphs.items[i], state.transactions[i]);
  *results = all.first_child;
  return !failed(document->context);
}
