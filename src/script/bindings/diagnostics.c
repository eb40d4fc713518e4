// Warnings, notes and facts, and their delivery in a host's own state.
#include "base/diagnostics.h"

#include "base/json.h"
#include "script/engine.h"

#include <stdio.h>

enum { DEEPEST_FACT = 32 };

static const char handler_key = 0;

static int add(lua_State *L, Diagnostic diagnostic) {
  if (!diagnostics_add(context_of(L), diagnostic)) raise_pending(L);
  deliver_guest_diagnostics(L);
  return 0;
}

static int diagnose(lua_State *L, Severity severity) {
  bool has_subject = lua_type(L, 1) != LUA_TSTRING;
  const Node *node = has_subject && !lua_isnil(L, 1) ? check_node(L, 1) : NULL;
  Str text = check_str(L, 1 + has_subject);
  Buffer *printable = &push_scratch(L)->text;
  buffer_append_message(printable, text);
  check_context(L);
  return add(L, (Diagnostic){.severity = severity,
                             .function = node ? node->body->name : STR(""),
                             .node = node ? node->name : STR(""),
                             .text = buffer_str(printable)});
}

static int graft_warn(lua_State *L) {
  return diagnose(L, SEVERITY_WARNING);
}

static int graft_note(lua_State *L) {
  return diagnose(L, SEVERITY_NOTE);
}

static void write_json(lua_State *L, Arena *arena, Json *json, int depth);

static void write_array(lua_State *L, Arena *arena, Json *json, int depth) {
  size_t count = check_list(L, -1, "a fact's list", NULL);
  json_begin_array(json, NULL);
  for (size_t i = 1; i <= count; i++) {
    lua_rawgeti(L, -1, (lua_Integer)i);
    write_json(L, arena, json, depth + 1);
  }
  json_end_array(json);
}

static void write_object(lua_State *L, Arena *arena, Json *json, int depth) {
  size_t count;
  const Str *keys = sorted_keys(L, -1, arena, &count);
  json_begin_object(json, NULL);
  for (size_t i = 0; i < count; i++) {
    json_key(json, keys[i]);
    push_str(L, keys[i]);
    lua_rawget(L, -2);
    write_json(L, arena, json, depth + 1);
  }
  json_end_object(json);
}

// An empty table is a list.
static bool is_list(lua_State *L) {
  int table = lua_gettop(L);
  lua_pushnil(L);
  bool has_names = lua_next(L, table) && lua_type(L, -2) == LUA_TSTRING;
  lua_settop(L, table);
  return !has_names;
}

// Pops the value.
static void write_json(lua_State *L, Arena *arena, Json *json, int depth) {
  check_context(L);
  meter_spend(script_of(L), L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (depth > DEEPEST_FACT) raise_error(L, "a fact is nested past the limit of %d", DEEPEST_FACT);
  if (test_value(L, -1).node) {
    lua_getfield(L, -1, "name");
    lua_replace(L, -2);
  }
  if (lua_isinteger(L, -1))
    json_int(json, NULL, lua_tointeger(L, -1));
  else if (lua_type(L, -1) == LUA_TNUMBER)
    json_number(json, NULL, lua_tonumber(L, -1));
  else if (lua_type(L, -1) == LUA_TSTRING)
    json_string(json, NULL, check_str(L, -1));
  else if (lua_isboolean(L, -1))
    json_bool(json, NULL, lua_toboolean(L, -1));
  else if (is_table(L, -1))
    (is_list(L) ? write_array : write_object)(L, arena, json, depth);
  else
    raise_error(L, "a fact cannot hold a %s", type_name_at(L, -1));
  lua_pop(L, 1);
}

static int graft_fact(lua_State *L) {
  Str key = check_str(L, 1);
  if (str_has_word(STR("status error steps diagnostics"), key))
    raise_error(L, "a fact cannot be named %s, which the run's report has already", QUOTED(key));
  lua_settop(L, 2);
  Scratch *scratch = push_scratch(L);
  lua_pushvalue(L, 2);
  write_json(L, &scratch->arena, &(Json){.out = &scratch->text}, 0);
  check_context(L);
  return add(
      L, (Diagnostic){.severity = SEVERITY_FACT, .kind = key, .text = buffer_str(&scratch->text)});
}

static void print_diagnostic(lua_State *L, const Diagnostic *diagnostic) {
  if (diagnostic->severity == SEVERITY_FACT) return;
  Buffer *line = &push_scratch(L)->text;
  buffer_format(line, "graft: %s: ", severity_name(diagnostic->severity));
  diagnostic_print(line, diagnostic);
  check_context(L);
  fprintf(stderr, "%.*s\n", (int)line->size, line->data);
}

static int call_handler(lua_State *L) {
  const Diagnostic *diagnostic = lua_touserdata(L, 1);
  if (!lua_rawgetp(L, LUA_REGISTRYINDEX, &handler_key)) {
    print_diagnostic(L, diagnostic);
    return 0;
  }
  lua_createtable(L, 0, 5);
  set_text_field(L, "severity", str_from(severity_name(diagnostic->severity)));
  set_text_field(L, "function_name", diagnostic->function);
  set_text_field(L, "node", diagnostic->node);
  set_text_field(L, "key", diagnostic->kind);
  push_str(L, diagnostic->text);
  lua_setfield(L, -2, "text");
  lua_call(L, 1, 0);
  return 0;
}

static void deliver(void *data, const Diagnostic *diagnostic) {
  lua_State *L = data;
  lua_pushcfunction(L, call_handler);
  lua_pushlightuserdata(L, (void *)diagnostic);
  call_protected(L, 1, 0);
}

// The handler runs with no error pending. If one was, it comes back, ahead of the handler's own.
void deliver_guest_diagnostics(lua_State *L) {
  Script *script = script_of(L);
  Context *context = script->context;
  if (!context->diagnostics || !script->is_guest || script->frame) return;
  Status status = context->status;
  char message[MESSAGE_CAPACITY];
  memcpy(message, context->message, sizeof message);
  clear_error(context);
  diagnostics_deliver(context, deliver, L);
  if (status == STATUS_OK) {
    check_context(L);
    return;
  }
  clear_error(context);
  fail(context, status, "%s", message);
  mark_error_located(script);
}

static int graft_on_diagnostic(lua_State *L) {
  if (!lua_isnoneornil(L, 1) && !lua_isfunction(L, 1)) raise_expected(L, 1, "function");
  lua_settop(L, 1);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &handler_key);
  lua_insert(L, 1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &handler_key);
  return 1;
}

BINDINGS(diagnostics) {
  static const luaL_Reg functions[] = {
      {"warn", graft_warn}, {"note", graft_note}, {"fact", graft_fact}, {0}};
  static const luaL_Reg for_hosts[] = {{"on_diagnostic", graft_on_diagnostic}, {0}};
  luaL_setfuncs(L, functions, 0);
  add_functions_if(L, script_of(L)->is_guest, for_hosts);
}
