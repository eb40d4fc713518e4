// Carries errors between the Context and Lua.
#include "script/engine.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { PLACE_CAPACITY = 512, DEEPEST_CALLER = 64 };

// Its bytes are the reason.
static const LuaClass decline_class = {"decline"};

static bool find_caller(lua_State *L, lua_Debug *frame) {
  for (int level = 0; level < DEEPEST_CALLER && lua_getstack(L, level, frame); level++) {
    lua_getinfo(L, "Sl", frame);
    if (frame->currentline > 0 && !is_library_source(frame->source)) return true;
  }
  return false;
}

void locate_caller(lua_State *L, char *place, size_t capacity) {
  place[0] = '\0';
  lua_Debug frame;
  if (!find_caller(L, &frame)) return;
  bool is_whole_path = frame.source[0] == '@' && frame.srclen + 16 < capacity;
  snprintf(place, capacity, "%s:%d", is_whole_path ? frame.source + 1 : frame.short_src,
           frame.currentline);
}

bool caller_is_standard(lua_State *L) {
  lua_Debug frame;
  return find_caller(L, &frame) && str_starts_with(str_from(frame.source), STR("=rules/"));
}

static uint64_t hash_of_pending(const Context *context) {
  return str_hash(str_from(context->message));
}

void mark_error_located(Script *script) {
  script->caught_hash = hash_of_pending(script->context);
}

bool error_is_located(const Script *script) {
  return script->caught_hash == hash_of_pending(script->context);
}

static int decline_tostring(lua_State *L) {
  lua_pushstring(L, check_object(L, 1, &decline_class));
  return 1;
}

static void forget_decline(lua_State *L, Frame *frame) {
  if (!frame) return;
  luaL_unref(L, LUA_REGISTRYINDEX, frame->decline);
  frame->decline = LUA_NOREF;
}

static void push_decline(lua_State *L, Frame *frame, const char *reason) {
  static const luaL_Reg methods[] = {{"__tostring", decline_tostring}, {NULL, NULL}};
  add_methods(L, &decline_class, methods);
  size_t size = strlen(reason) + 1;
  memcpy(push_object(L, &decline_class, size, 0), reason, size);
  forget_decline(L, frame);
  lua_pushvalue(L, -1);
  frame->decline = luaL_ref(L, LUA_REGISTRYINDEX);
}

void settle_decline(lua_State *L, Frame *frame) {
  if (frame->decline == LUA_NOREF) return;
  lua_rawgeti(L, LUA_REGISTRYINDEX, frame->decline);
  fail(frame->graph->context, STATUS_DECLINED, "%s", (const char *)lua_touserdata(L, -1));
  lua_pop(L, 1);
  forget_decline(L, frame);
}

static bool halts(Status status) {
  return status == STATUS_LIMIT || status == STATUS_NO_MEMORY || status == STATUS_CANCELLED;
}

static void locate_pending(Script *script, lua_State *L) {
  Context *context = script->context;
  if (error_is_located(script)) return;
  char place[PLACE_CAPACITY];
  locate_caller(L, place, sizeof place);
  if (!place[0]) return;
  fail_within(context, "%s", place);
  // What a rule file asks for wrongly is its fault, and not that of whoever ran it.
  if (context->status == STATUS_USAGE) context->status = STATUS_FAILED;
}

void raise_pending(lua_State *L) {
  Script *script = script_of(L);
  Context *context = script->context;
  if (context->status == STATUS_DECLINED && !script->frame) {
    context->status = STATUS_FAILED;
    fail_within(context, "declined outside any step");
  }
  Status status = context->status;
  if (status != STATUS_DECLINED) locate_pending(script, L);
  status = context->status;
  if (halts(status)) meter_halt(script, L);

  char message[MESSAGE_CAPACITY];
  memcpy(message, context->message, strlen(context->message) + 1);
  script->raised_hash = hash_of_pending(context);
  script->raised_status = status;
  script->caught_hash = 0;
  clear_error(context);
  luaL_checkstack(L, LUA_MINSTACK / 2, NULL);
  if (status == STATUS_DECLINED)
    push_decline(L, script->frame, message);
  else
    lua_pushstring(L, message);
  lua_error(L);
  __builtin_unreachable();
}

void raise_error(lua_State *L, const char *format, ...) {
  char message[MESSAGE_CAPACITY];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  fail(context_of(L), STATUS_FAILED, "%s", message);
  raise_pending(L);
}

void check_context(lua_State *L) {
  if (failed(context_of(L))) raise_pending(L);
}

void buffer_append_message(Buffer *out, Str text) {
  while (text.size) {
    size_t plain = 0;
    while (plain < text.size && text.data[plain] != '\n' && text.data[plain] != '\t') plain++;
    buffer_append_printable(out, str_take(text, plain));
    if (plain == text.size) return;
    buffer_push(out, text.data[plain]);
    text = str_drop(text, plain + 1);
  }
}

bool has_place(const char *message) {
  for (const char *colon = strchr(message, ':'); colon; colon = strchr(colon + 1, ':')) {
    size_t digits = strspn(colon + 1, "0123456789");
    if (digits && colon[1 + digits] == ':') return true;
  }
  return false;
}

// `assert` and Lua's own limits give no place. `error` leaves it out only when it is asked to.
static bool lacks_place(lua_State *L, Str message) {
  lua_Debug thrower;
  bool is_from_error = lua_getstack(L, 1, &thrower) && lua_getinfo(L, "n", &thrower) &&
                       thrower.name && strcmp(thrower.name, "error") == 0;
  return !is_from_error && !has_place(message.data) &&
         str_hash(message) != script_of(L)->raised_hash;
}

// The message handler: whatever was raised becomes a string, unless it is a decline.
static int describe_error(lua_State *L) {
  if (test_object(L, 1, &decline_class)) return 1;
  if (lua_type(L, 1) == LUA_TSTRING) {
    explain_nil(L);
    if (!lacks_place(L, check_str(L, 1))) return 1;
  }
  char place[PLACE_CAPACITY];
  locate_caller(L, place, sizeof place);
  bool has_text = lua_isstring(L, 1) || luaL_getmetafield(L, 1, "__tostring");
  const char *text =
      has_text ? luaL_tolstring(L, 1, NULL)
               : lua_pushfstring(L, "a %s value was raised as an error", luaL_typename(L, 1));
  lua_pushfstring(L, "%s%s%s", place, place[0] ? ": " : "", text);
  return 1;
}

static void record_message(Script *script, Str message) {
  Context *context = script->context;
  Status status = str_hash(message) == script->raised_hash ? script->raised_status : STATUS_FAILED;
  if (message.size > MESSAGE_CAPACITY) message.size = MESSAGE_CAPACITY;
  Buffer text = {.context = context};
  buffer_append_message(&text, message);
  fail(context, status, "%.*s", (int)text.size, text.size ? text.data : "");
  buffer_free(&text);
}

static void record_error(Script *script, lua_State *L, int outcome) {
  Context *context = script->context;
  const char *reason = test_object(L, -1, &decline_class);
  if (reason) {
    fail(context, STATUS_DECLINED, "%s", reason);
    forget_decline(L, script->frame);
  } else if (outcome == LUA_ERRMEM) {
    fail(context, STATUS_NO_MEMORY, "out of memory");
  } else if (lua_type(L, -1) == LUA_TSTRING) {
    record_message(script, check_str(L, -1));
  } else {
    fail(context, STATUS_FAILED, "an error arose while another was being described");
  }
}

bool call_protected(lua_State *L, int argument_count, int result_count) {
  Script *script = script_of(L);
  Context *context = script->context;
  int handler = lua_gettop(L) - argument_count;
  if (failed(context) || !(lua_checkstack(L, 4) || fail_allocation(context, 0))) {
    lua_settop(L, handler - 1);
    return false;
  }
  lua_pushcfunction(L, describe_error);
  lua_insert(L, handler);
  int outcome = lua_pcall(L, argument_count, result_count, handler);
  lua_remove(L, handler);

  bool is_halted = meter_is_halted(script);
  if (outcome == LUA_OK && !is_halted) return true;
  if (is_halted) {
    clear_error(context);
    fail(context, script->meter.halt, "%s", script->meter.halt_message);
  } else {
    record_error(script, L, outcome);
  }
  mark_error_located(script);
  lua_settop(L, handler - 1);
  return false;
}
