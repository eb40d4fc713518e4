#include "script/sandbox/guards.h"
#include "script/source.h"

#include <lualib.h>
#include <stdio.h>

// Lua 5.4.4 forgets the C stack's depth in each nested coroutine.close.
enum { MOST_NESTED_CLOSES = 3 };

static const char randomseed_key = 0;

int call_original(lua_State *L) {
  return lua_tocfunction(L, lua_upvalueindex(1))(L);
}

// A handler of the hook's own error would run with hooks off.
static int handle_unless_halted(lua_State *L) {
  lua_settop(L, 1);
  if (meter_is_halted(script_of(L))) return 1;
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  lua_call(L, 1, 1);
  return 1;
}

static int guard_xpcall(lua_State *L) {
  luaL_checktype(L, 2, LUA_TFUNCTION);
  lua_pushvalue(L, 2);
  lua_pushcclosure(L, handle_unless_halted, 1);
  lua_replace(L, 2);
  return call_original(L);
}

static int finish_coroutine(lua_State *L, int outcome, lua_KContext unused) {
  (void)unused;
  return outcome == LUA_OK || outcome == LUA_YIELD ? lua_gettop(L) : lua_error(L);
}

// A coroutine that died of the hook's error would close its variables with hooks off. Catching the
// error inside it turns them on again first.
static int run_coroutine(lua_State *L) {
  meter_watch_coroutine(L);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  int outcome = lua_pcallk(L, lua_gettop(L) - 1, LUA_MULTRET, 0, 0, finish_coroutine);
  return finish_coroutine(L, outcome, 0);
}

static int guard_new_coroutine(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  lua_settop(L, 1);
  lua_pushcclosure(L, run_coroutine, 1);
  return call_original(L);
}

static int guard_close(lua_State *L) {
  Script *script = script_of(L);
  luaL_checktype(L, 1, LUA_TTHREAD);
  if (script->closing_coroutines == MOST_NESTED_CLOSES)
    raise_error(L, "the limit of %d nested calls of coroutine.close was reached",
                MOST_NESTED_CLOSES);
  lua_settop(L, 1);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  script->closing_coroutines++;
  int outcome = lua_pcall(L, 1, LUA_MULTRET, 0);
  script->closing_coroutines--;
  return finish_coroutine(L, outcome, 0);
}

// Collecting a chain of weak keys takes quadratic time, in which no hook runs. Keeping them costs
// only memory.
static void strengthen_keys(lua_State *L, int metatable) {
  if (raw_field(L, metatable, "__mode") != LUA_TSTRING) return;
  const char *mode = lua_tostring(L, -1);
  if (!strchr(mode, 'k')) return;
  push_copy(L, metatable);
  lua_pushliteral(L, "__mode");
  lua_pushstring(L, strchr(mode, 'v') ? "v" : NULL);
  lua_rawset(L, -3);
  lua_replace(L, metatable);
}

// Finalizers run with hooks off.
static int guard_setmetatable(lua_State *L) {
  if (lua_istable(L, 2)) {
    if (raw_field(L, 2, "__gc")) raise_error(L, "__gc is not available in the sandbox");
    strengthen_keys(L, 2);
    lua_settop(L, 2);
  }
  return call_original(L);
}

static int guard_collectgarbage(lua_State *L) {
  static const char *const options[] = {"collect", "count", "step", NULL};
  luaL_checkoption(L, 1, "collect", options);
  meter_check(script_of(L), L);
  return call_original(L);
}

// Without a seed, Lua would make one from the time.
static int guard_randomseed(lua_State *L) {
  if (lua_isnone(L, 1)) lua_pushinteger(L, 0);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_insert(L, 1);
  lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
  return lua_gettop(L);
}

void reseed_random(lua_State *L) {
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &randomseed_key))
    lua_call(L, 0, 0);
  else
    lua_pop(L, 1);
}

static int print(lua_State *L) {
  Script *script = script_of(L);
  int count = lua_gettop(L);
  Buffer *line = &push_scratch(L)->text;
  for (int i = 1; i <= count; i++) {
    luaL_tolstring(L, i, NULL);
    if (i > 1) buffer_push(line, '\t');
    buffer_append_message(line, check_str(L, -1));
    check_context(L);
    lua_pop(L, 1);
  }
  buffer_push(line, '\n');
  check_context(L);
  if (script->options.print)
    script->options.print(script->options.print_data, (Str){line->data, line->size - 1});
  else
    fwrite(line->data, 1, line->size, stderr);
  return 0;
}

// Pushes all that the reader function at index 1 gives.
static void push_read_text(lua_State *L) {
  luaL_Buffer text;
  luaL_buffinit(L, &text);
  for (;;) {
    meter_spend(script_of(L), L);
    lua_pushvalue(L, 1);
    lua_call(L, 0, 1);
    if (lua_isnil(L, -1) || check_str(L, -1).size == 0) break;
    luaL_addvalue(&text);
  }
  lua_pop(L, 1);
  luaL_pushresult(&text);
}

int guarded_load(lua_State *L) {
  int globals = lua_isnone(L, 4) ? lua_upvalueindex(1) : 4;
  bool has_reader = lua_isfunction(L, 1);
  const char *name = luaL_optstring(L, 2, has_reader ? "=(load)" : check_str(L, 1).data);
  if (has_reader) push_read_text(L);
  if (load_text(L, check_str(L, has_reader ? -1 : 1), name) != LUA_OK) {
    lua_pushnil(L);
    lua_insert(L, -2);
    return 2;
  }
  lua_pushvalue(L, globals);
  lua_setupvalue(L, -2, 1);
  return 1;
}

// Puts each guard, with the original as its upvalue, in the original's place.
static void guard(lua_State *L, const char *library, const luaL_Reg *guards) {
  lua_getglobal(L, library);
  for (; guards->name; guards++) {
    lua_getfield(L, -1, guards->name);
    lua_pushcclosure(L, guards->func, 1);
    lua_setfield(L, -2, guards->name);
  }
  lua_pop(L, 1);
}

static void remove_field(lua_State *L, const char *library, const char *name) {
  lua_getglobal(L, library);
  lua_pushnil(L);
  lua_setfield(L, -2, name);
  lua_pop(L, 1);
}

static void open_harmless_libraries(lua_State *L) {
  static const luaL_Reg libraries[] = {
      {LUA_GNAME, luaopen_base},       {LUA_COLIBNAME, luaopen_coroutine},
      {LUA_TABLIBNAME, luaopen_table}, {LUA_STRLIBNAME, luaopen_string},
      {LUA_MATHLIBNAME, luaopen_math}, {LUA_UTF8LIBNAME, luaopen_utf8},
  };
  for (size_t i = 0; i < COUNT_OF(libraries); i++) {
    luaL_requiref(L, libraries[i].name, libraries[i].func, true);
    lua_pop(L, 1);
  }
}

static void confine(lua_State *L) {
  static const luaL_Reg guards[] = {
      {"setmetatable", guard_setmetatable}, {"collectgarbage", guard_collectgarbage}, {NULL, NULL}};
  static const char *const removed[] = {"dofile", "loadfile", "load", "warn"};
  guard(L, LUA_GNAME, guards);
  remove_field(L, LUA_STRLIBNAME, "dump");
  for (size_t i = 0; i < COUNT_OF(removed); i++) remove_field(L, LUA_GNAME, removed[i]);
  lua_pushnil(L);
  lua_setglobal(L, LUA_GNAME);

  // Every string leads to this table, and through it to the `string` that all files share.
  lua_pushliteral(L, "");
  lua_getmetatable(L, -1);
  lua_pushliteral(L, "string");
  lua_setfield(L, -2, "__metatable");
  lua_pop(L, 2);
}

void open_guarded_libraries(lua_State *L) {
  static const luaL_Reg base[] = {
      {"xpcall", guard_xpcall}, {"pairs", ordered_pairs}, {"print", print}, {NULL, NULL}};
  static const luaL_Reg coroutine[] = {{"create", guard_new_coroutine},
                                       {"wrap", guard_new_coroutine},
                                       {"close", guard_close},
                                       {NULL, NULL}};
  static const luaL_Reg math[] = {{"randomseed", guard_randomseed}, {NULL, NULL}};
  if (is_trusted(L))
    luaL_openlibs(L);
  else
    open_harmless_libraries(L);
  guard(L, LUA_GNAME, base);
  guard(L, LUA_COLIBNAME, coroutine);
  guard(L, LUA_MATHLIBNAME, math);
  guard(L, LUA_STRLIBNAME, guarded_string_functions);
  guard(L, LUA_TABLIBNAME, guarded_table_functions);

  lua_getglobal(L, LUA_MATHLIBNAME);
  lua_getfield(L, -1, "randomseed");
  lua_rawsetp(L, LUA_REGISTRYINDEX, &randomseed_key);
  lua_pop(L, 1);
  if (!is_trusted(L)) confine(L);
}
