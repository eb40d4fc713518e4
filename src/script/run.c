// Running steps: each is a transaction, and an entry in the tree of results.
#include "script/step.h"

enum { MOST_RECORDED_CHILDREN = 1000 };

// The stack of each run_* function.
enum { STEP = 1, GIVEN, ARGUMENTS };

static const Step *running_step(lua_State *L) {
  return lua_touserdata(L, STEP);
}

static void run_pass(lua_State *L, Graph *graph) {
  const Step *step = running_step(L);
  const Param *params = resolve_params(L, &push_scratch(L)->arena, step, ARGUMENTS);
  bool succeeded = step->pass ? step->pass->run(graph, params)
                              : step->run_host_pass(step->host_data, graph, params);
  if (!succeeded) fail(graph->context, STATUS_FAILED, "it failed without saying why");
}

// A bare function gets what Lua code passed to it, but no settings: it has declared none.
static void push_plain_arguments(lua_State *L) {
  lua_newtable(L);
  if (!lua_istable(L, ARGUMENTS)) return;
  for (lua_pushnil(L); lua_next(L, ARGUMENTS); lua_pop(L, 1)) {
    if (lua_islightuserdata(L, -1)) continue;
    lua_pushvalue(L, -2);
    lua_pushvalue(L, -2);
    lua_rawset(L, -5);
  }
}

static void run_function(lua_State *L, Graph *graph) {
  const Step *step = running_step(L);
  const Param *params = resolve_params(L, &push_scratch(L)->arena, step, ARGUMENTS);
  lua_getiuservalue(L, STEP, STEP_BODY);
  push_graph(L, graph);
  if (step->takes_anything)
    push_plain_arguments(L);
  else
    push_params(L, step, params);
  lua_call(L, 2, 0);
}

static void list_rules(lua_State *L, const RuleSetCall *call) {
  for (size_t i = 0; i < call->count; i++) {
    const Step *rule = push_step_part(L, STEP, i);
    call->results[i].name = arena_copy(call->arena, rule->name);
    call->results[i].explanation = call->results[i].explanation_json = STR("");
    lua_getiuservalue(L, -1, STEP_BODY);
    lua_rawseti(L, call->rules, (lua_Integer)i + 1);
    if (rule->param_count)
      push_scoped_arguments(L, -1, ARGUMENTS);
    else
      lua_pushnil(L);
    push_params(L, rule, resolve_params(L, call->arena, rule, -1));
    lua_rawseti(L, call->params, (lua_Integer)i + 1);
    lua_pop(L, 2);
  }
}

static void run_rules(lua_State *L, Graph *graph) {
  const Script *script = script_of(L);
  const Step *step = running_step(L);
  StepResult *result = script->frame->result;
  RuleSetCall call = {.graph = graph,
                      .count = step->part_count,
                      .explains = result && script->run->options.explains,
                      .arena = result ? script->run->arena : &push_scratch(L)->arena};
  call.results = ARENA_NEW(call.arena, RuleResult, call.count);
  check_context(L);
  lua_createtable(L, (int)call.count, 0);
  call.rules = lua_gettop(L);
  lua_createtable(L, (int)call.count, 0);
  call.params = lua_gettop(L);
  lua_getiuservalue(L, STEP, STEP_CACHE);
  call.cache = lua_gettop(L);
  list_rules(L, &call);
  if (result) {
    result->rules = call.results;
    result->rule_count = call.count;
  }
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  step->run_rules(L, &call);
}

static const Step *part_of(lua_State *L, size_t position) {
  const Step *part = push_step_part(L, STEP, position);
  lua_pop(L, 1);
  return part;
}

static bool run_part(lua_State *L, size_t position, Graph *graph) {
  push_step_part(L, STEP, position);
  bool succeeded = step_run(L, -1, ARGUMENTS, graph);
  lua_pop(L, 1);
  return succeeded;
}

static void run_sequence(lua_State *L, Graph *graph) {
  for (size_t i = 0; i < running_step(L)->part_count; i++)
    if (!run_part(L, i, graph)) return;
}

static void append_separated(Buffer *out, Str separator, Str text) {
  if (out->size) buffer_append(out, separator);
  buffer_append_printable(out, text);
}

static void run_fixpoint(lua_State *L, Graph *graph) {
  const Step *step = running_step(L);
  Buffer *changers = &push_scratch(L)->text;
  for (lua_Integer round = 0; round < step->max_rounds; round++) {
    size_t edits_before = graph_edit_count(graph);
    changers->size = 0;
    for (size_t i = 0; i < step->part_count; i++) {
      size_t edit_count = graph_edit_count(graph);
      if (!run_part(L, i, graph)) return;
      if (graph_edit_count(graph) == edit_count) continue;
      const Step *part = part_of(L, i);
      append_separated(changers, STR(", "), part->name);
      if (!part->is_named) buffer_format(changers, " (step %zu)", i + 1);
    }
    if (graph_edit_count(graph) == edits_before) return;
  }
  fail(graph->context, STATUS_FAILED,
       "no fixed point within the limit of %lld rounds; still changing the graph: %.*s",
       (long long)step->max_rounds, (int)changers->size, changers->data);
}

static void run_first_of(lua_State *L, Graph *graph) {
  Context *context = graph->context;
  Buffer *reasons = &push_scratch(L)->text;
  for (size_t i = 0; i < running_step(L)->part_count; i++) {
    if (run_part(L, i, graph) || context->status != STATUS_DECLINED) return;
    char reason[MESSAGE_CAPACITY];
    memcpy(reason, context->message, sizeof reason);
    clear_error(context);
    append_separated(reasons, STR("; "), part_of(L, i)->name);
    buffer_format(reasons, ": %s", reason);
  }
  if (reasons->size == 0) buffer_append(reasons, STR("there is no step to try"));
  fail(context, STATUS_DECLINED, "%.*s", (int)reasons->size, reasons->data);
}

// What a failure from C lacks, since it has no file and line.
static void name_failure(Script *script, const Step *step) {
  Context *context = script->context;
  if (!failed(context) || context->status == STATUS_DECLINED || error_is_located(script)) return;
  if (!has_place(context->message)) {
    if (!step->is_named) return;
    fail_within(context, "%s", step->name.data);
  }
  mark_error_located(script);
}

static int run_step(lua_State *L) {
  static void (*const runners[])(lua_State *, Graph *) = {
      [STEP_PASS] = run_pass,         [STEP_FUNCTION] = run_function,
      [STEP_RULES] = run_rules,       [STEP_SEQUENCE] = run_sequence,
      [STEP_FIXPOINT] = run_fixpoint, [STEP_FIRST_OF] = run_first_of};
  Script *script = script_of(L);
  meter_spend(script, L);
  push_scoped_arguments(L, STEP, GIVEN);
  runners[running_step(L)->kind](L, script->frame->graph);
  return 0;
}

static StepResult *add_result(Run *run, Frame *parent, const Step *step) {
  if (!run || !parent || !parent->result) return NULL;
  if (++parent->child_count > MOST_RECORDED_CHILDREN) {
    parent->result->omitted_children++;
    return NULL;
  }
  StepResult *result = ARENA_NEW(run->arena, StepResult, 1);
  Str name = arena_copy(run->arena, step->name);
  if (!result || !name.data) return NULL;
  *result = (StepResult){.name = name,
                         .kind = step->kind,
                         .graph_index = run->graph_index,
                         .reason = STR(""),
                         .seconds = clock_seconds()};
  *(parent->last_child ? &parent->last_child->next : &parent->result->first_child) = result;
  parent->last_child = result;
  return result;
}

static void finish_result(Run *run, StepResult *result) {
  const Context *context = run->arena->context;
  result->seconds = clock_seconds() - result->seconds;
  if (!failed(context)) return;
  result->status = context->status;
  result->changes = (Changes){0};
  Str reason = arena_copy(run->arena, str_from(context->message));
  if (reason.data) result->reason = reason;
}

// The host hears of a plan's steps, but of a list's parts in place of the list.
static void tell_host(Script *script, const Frame *frame) {
  Run *run = script->run;
  const StepResult *result = frame->result;
  bool is_told = frame->depth == 1
                     ? result->kind != STEP_SEQUENCE
                     : frame->depth == 2 && frame->outer->result->kind == STEP_SEQUENCE;
  if (!run->options.after_step || !is_told || failed(script->context)) return;
  StepResult told = *result;
  // Rules that run together have no name of their own.
  if (frame->depth == 2 && result->rule_count > 1) told.name = frame->outer->result->name;
  if ((frame->depth == 1 || graph_verify_edits(frame->graph, run->transaction)) &&
      !run->options.after_step(run->options.data, run->document, &told))
    fail(script->context, STATUS_CANCELLED, "the host stopped the run");
  mark_error_located(script);
}

bool step_run(lua_State *L, int step_index, int arguments, Graph *graph) {
  Script *script = script_of(L);
  const Step *step = lua_touserdata(L, step_index);
  step_index = lua_absindex(L, step_index);
  arguments = lua_absindex(L, arguments);
  if (!lua_checkstack(L, LUA_MINSTACK)) return fail_allocation(script->context, 0);

  if (!graph_tie_to_frames(graph)) return false; // For the edits of the step that runs this one.
  Frame frame = {.outer = script->frame,
                 .graph = graph,
                 .result = add_result(script->run, script->frame, step),
                 .depth = script->frame ? script->frame->depth + 1 : 1,
                 .first_new = graph->node_count,
                 .decline = LUA_NOREF};
  script->frame = &frame;
  Transaction transaction = graph_begin(graph);
  graph->edits_keep_shapes = step->keeps_shapes;
  graph->edits_are_standard |= step->is_standard;
  lua_pushcfunction(L, run_step);
  lua_pushvalue(L, step_index);
  lua_pushvalue(L, arguments);
  call_protected(L, 2, 0);
  settle_decline(L, &frame);
  graph_tie_to_frames(graph);
  // A plan's own transaction only serves to undo all its steps together.
  bool is_outermost = script->run && frame.depth == 1;
  if (is_outermost) graph_verify_edits(graph, transaction);
  if (frame.result && !failed(script->context))
    frame.result->changes = graph_changes(graph, transaction);
  graph_end(graph, transaction);
  name_failure(script, step);
  script->frame = frame.outer;

  if (frame.result) {
    finish_result(script->run, frame.result);
    tell_host(script, &frame);
  }
  return !failed(script->context);
}
