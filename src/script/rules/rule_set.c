#include "script/rules/rule_set.h"

#include "model/weights.h"
#include "script/rules/term.h"

// A Lua rule, for the length of one run.
typedef struct {
  lua_State *L;
  Graph *graph;
  const Matcher **current_match;
  int askers;         // The stack index of the list of the closures of `ask`.
  lua_Integer number; // Its own place in that.
  bool has_where, has_action;
  GraphHandle *graph_handle;
  const Body *body; // The one whose handle is in UP_BODY.
} Callbacks;

// The upvalues of `ask`: what a rule's functions are called with.
enum {
  UP_WHERE = HANDLE_UPVALUES + 1,
  UP_ACTION,
  UP_PARAMS,
  UP_BODY,
  UP_ROOT,
  UP_NAMES,
  UP_METATABLE
};

typedef struct {
  const Rule *rule;
  const Matcher *match;
  Reply *reply;
  bool goes_on;
} Question;

// ---- The table of captures

// Its upvalue has the captures' names as keys.
static int index_missing_capture(lua_State *L) {
  lua_pushvalue(L, 2);
  if (lua_type(L, 2) != LUA_TSTRING || lua_rawget(L, lua_upvalueindex(1))) return 0;
  Suggestion suggestion = {.wanted = check_str(L, 2)};
  suggest_key(L, lua_upvalueindex(1), &suggestion);
  raise_error(L, "the pattern has no capture %s%s", QUOTED(suggestion.wanted), HINT(&suggestion));
}

static void push_matched(lua_State *L, const Question *question, Value value) {
  const Callbacks *callbacks = question->rule->data;
  push_value_from_upvalues(L, callbacks->graph_handle, value);
}

static void push_rest(lua_State *L, const Question *question, const Binding *rest) {
  lua_newtable(L);
  lua_Integer count = 0;
  size_t position = 0;
  for (Value value; (value = match_next_of_rest(question->match, rest, &position)).node;) {
    push_matched(L, question, value);
    lua_rawseti(L, -2, ++count);
  }
}

static void push_capture(lua_State *L, const Question *question, size_t capture) {
  const Binding *binding = &question->match->bindings[capture];
  switch (question->rule->query.captures[capture].kind) {
  case CAPTURE_VALUE: push_matched(L, question, binding->value); break;
  case CAPTURE_NODE: push_matched(L, question, node_output(binding->value.node, -1)); break;
  case CAPTURE_REST: push_rest(L, question, binding); break;
  case CAPTURE_ATTR: push_attr(L, question->reply->arena, binding->attr); break;
  }
}

// The stack of ask.
enum { QUESTION = 1, CAPTURES };

static void push_captures(lua_State *L, const Question *question) {
  size_t count = question->rule->query.capture_count;
  lua_createtable(L, 0, (int)count + 1);
  lua_pushvalue(L, lua_upvalueindex(UP_ROOT));
  push_matched(L, question, question->match->roots[0]); // Without a port, that is a node.
  lua_rawset(L, -3);
  for (size_t i = 0; i < count; i++) {
    if (!question->match->bindings[i].is_bound) continue;
    lua_rawgeti(L, lua_upvalueindex(UP_NAMES), (lua_Integer)i + 1);
    push_capture(L, question, i);
    lua_rawset(L, -3);
  }
  lua_pushvalue(L, lua_upvalueindex(UP_METATABLE));
  lua_setmetatable(L, -2);
}

// ---- Asking a rule's functions

// A function's two results are on top of the stack.
static bool has_accepted(lua_State *L, Reply *reply, const char *usual_reason) {
  if (lua_toboolean(L, -2)) return true;
  if (!reply->wants_reason) return false;
  buffer_append(reply->text,
                lua_type(L, -1) == LUA_TSTRING ? check_str(L, -1) : str_from(usual_reason));
  check_context(L);
  return false;
}

static bool ask_where(lua_State *L, const Question *question) {
  lua_pushvalue(L, lua_upvalueindex(UP_WHERE));
  lua_pushvalue(L, CAPTURES);
  lua_pushvalue(L, lua_upvalueindex(UP_PARAMS));
  lua_call(L, 2, 2);
  return has_accepted(L, question->reply, "`where` refused it");
}

static void push_cached_body(lua_State *L, Callbacks *callbacks, Body *body) {
  if (callbacks->body != body) {
    push_body(L, body);
    lua_replace(L, lua_upvalueindex(UP_BODY));
    callbacks->body = body;
  }
  lua_pushvalue(L, lua_upvalueindex(UP_BODY));
}

static bool ask_action(lua_State *L, const Question *question) {
  const Rule *rule = question->rule;
  Reply *reply = question->reply;
  Body *body = question->match->nodes[0].node->body;
  lua_pushvalue(L, lua_upvalueindex(UP_ACTION));
  lua_pushvalue(L, CAPTURES);
  push_cached_body(L, rule->data, body);
  lua_pushvalue(L, lua_upvalueindex(UP_PARAMS));
  lua_call(L, 3, 2);
  if (!has_accepted(L, reply, "the rule's function returned nothing")) return false;
  if (rule->action != ACTION_REPORT) {
    if (lua_isboolean(L, -2))
      raise_error(L, "the function returned true; it must return what to build, or nil");
    read_template(L, -2, reply->arena, body->graph, &rule->query, &reply->template);
  } else if (lua_type(L, -2) == LUA_TSTRING) {
    buffer_append(reply->text, check_str(L, -2));
    check_context(L);
  } else {
    raise_error(L, "`report` must return a string or nil, not a %s", type_name_at(L, -2));
  }
  return true;
}

static int ask(lua_State *L) {
  Question *question = lua_touserdata(L, QUESTION);
  const Callbacks *callbacks = question->rule->data;
  push_captures(L, question);
  question->goes_on = (!callbacks->has_where || ask_where(L, question)) &&
                      (!callbacks->has_action || ask_action(L, question));
  return 0;
}

static bool consult(const Rule *rule, const Matcher *match, Reply *reply) {
  const Callbacks *callbacks = rule->data;
  lua_State *L = callbacks->L;
  Question question = {rule, match, reply, false};
  const Matcher *outer = *callbacks->current_match;
  *callbacks->current_match = match;
  lua_rawgeti(L, callbacks->askers, callbacks->number);
  lua_pushlightuserdata(L, &question);
  bool has_answered = call_protected(L, 1, 0);
  *callbacks->current_match = outer;
  return has_answered && question.goes_on;
}

// ---- From definitions to rules

typedef struct {
  Rule *rule;
  Arena *arena;
  Callbacks callbacks;
} Compilation;

// The stack of compile.
enum { COMPILATION = 1, DEFINITION, PARAMS, PREDICATES, WHERE, ACTION };

static void push_asker(lua_State *L, Callbacks *callbacks, const Query *query) {
  luaL_checkstack(L, UP_METATABLE + LUA_MINSTACK, NULL);
  callbacks->graph_handle = push_handle_upvalues(L, callbacks->graph);
  lua_pushvalue(L, WHERE);
  lua_pushvalue(L, ACTION);
  lua_pushvalue(L, PARAMS);
  lua_pushnil(L);
  lua_pushliteral(L, "root");
  lua_createtable(L, (int)query->capture_count, 0);
  int names = lua_gettop(L);

  lua_createtable(L, 0, 2);
  lua_createtable(L, 0, (int)query->capture_count);
  for (size_t i = 0; i < query->capture_count; i++) {
    push_str(L, query->captures[i].name);
    lua_pushvalue(L, -1);
    lua_rawseti(L, names, (lua_Integer)i + 1);
    lua_pushboolean(L, true);
    lua_rawset(L, -3);
  }
  lua_pushcclosure(L, index_missing_capture, 1);
  lua_setfield(L, -2, "__index");
  lua_pushliteral(L, "match");
  lua_setfield(L, -2, "__metatable");
  lua_pushcclosure(L, ask, UP_METATABLE);
}

// The definition keeps the text alive.
static Str definition_text(lua_State *L, int slot) {
  lua_getiuservalue(L, DEFINITION, slot);
  Str text = check_str(L, -1);
  lua_pop(L, 1);
  return text;
}

// Returns the rule's closure of `ask`, if it has functions.
static int compile(lua_State *L) {
  Compilation *compilation = lua_touserdata(L, COMPILATION);
  const RuleDefinition *definition = lua_touserdata(L, DEFINITION);
  Callbacks *callbacks = &compilation->callbacks;
  Rule *rule = compilation->rule;
  *rule =
      (Rule){.name = definition_text(L, RULE_NAME),
             .place = definition_text(L, RULE_PLACE),
             .action = definition->action,
             .is_exclusive = definition->is_exclusive,
             .keeps_shapes = definition->keeps_shapes,
             .absorbs_effects = definition->absorbs_effects,
             .is_verified = definition->action == ACTION_REPLACE && !definition->changes_values &&
                            !definition->is_standard && !script_of(L)->options.skips_verification};
  callbacks->has_where = lua_getiuservalue(L, DEFINITION, RULE_WHERE) == LUA_TFUNCTION;
  callbacks->has_action = lua_getiuservalue(L, DEFINITION, RULE_ACTION) == LUA_TFUNCTION;
  lua_getiuservalue(L, DEFINITION, RULE_MATCH);
  read_query(L, -1, compilation->arena, callbacks->graph, PREDICATES, &rule->query);
  if (!callbacks->has_action && rule->action == ACTION_REPORT)
    rule->message = check_str(L, ACTION);
  else if (!callbacks->has_action)
    read_template(L, ACTION, compilation->arena, callbacks->graph, &rule->query, &rule->template);
  if (!callbacks->has_where && !callbacks->has_action) return 0;

  rule->consult = consult;
  rule->data = arena_alloc(compilation->arena, sizeof *callbacks);
  check_context(L);
  push_asker(L, callbacks, &rule->query);
  *(Callbacks *)rule->data = *callbacks;
  return 1;
}

static bool compile_rules(const RuleSetCall *call, Compilation compilation,
                          Predicates *predicates) {
  lua_State *L = predicates->L;
  for (size_t i = 0; i < call->count; i++, compilation.rule++) {
    lua_Integer number = compilation.callbacks.number = (lua_Integer)i + 1;
    lua_pushcfunction(L, compile);
    lua_pushlightuserdata(L, &compilation);
    lua_rawgeti(L, call->rules, number);
    lua_rawgeti(L, call->params, number);
    lua_pushvalue(L, predicates->predicates);
    if (!call_protected(L, 4, 1))
      return compilation.rule->name.data &&
             rule_blame(call->graph->context, compilation.rule, NULL);
    lua_rawseti(L, compilation.callbacks.askers, number);
    compilation.rule->query.tests = predicate_tests(predicates);
  }
  return true;
}

void run_rule_set(lua_State *L, const RuleSetCall *call) {
  Arena *arena = &push_scratch(L)->arena;
  Rule *rules = ARENA_NEW(arena, Rule, call->count);
  RuleOutcome *outcomes = ARENA_NEW(arena, RuleOutcome, call->count);
  check_context(L);
  lua_newtable(L);
  Predicates predicates = {L, lua_gettop(L)};
  lua_createtable(L, (int)call->count, 0);
  Callbacks callbacks = {L, call->graph, current_match(L), .askers = lua_gettop(L)};

  Weights weights = {.graph = call->graph};
  if (compile_rules(call, (Compilation){rules, arena, callbacks}, &predicates))
    rules_run(call->graph, rules, call->count, (WeightSource){weights_read, &weights},
              call->explains ? call->arena : NULL, outcomes);
  weights_free(&weights);
  if (call->graph->context->status == STATUS_FAILED) mark_error_located(script_of(L));
  for (size_t i = 0; i < call->count; i++) {
    lua_rawgeti(L, call->rules, (lua_Integer)i + 1);
    ((RuleDefinition *)lua_touserdata(L, -1))->firing_count += outcomes[i].fired;
    lua_pop(L, 1);
    call->results[i].fired = outcomes[i].fired;
    call->results[i].verified = outcomes[i].verified;
    call->results[i].is_verified = rules[i].is_verified;
    if (!outcomes[i].explanation_json.data || !outcomes[i].explanation.data) continue;
    call->results[i].explanation = outcomes[i].explanation;
    call->results[i].explanation_json = outcomes[i].explanation_json;
  }
}
