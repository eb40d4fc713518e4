// An engine's life, and the way into it.
#include "base/diagnostics.h"
#include "script/sandbox/guards.h"
#include "script/source.h"

// Their addresses are keys in Lua's registry.
static const char script_key = 0, table_keys[TABLE_COUNT] = {0};

Script *script_of(lua_State *L) {
  void *allocator_data;
  if (lua_getallocf(L, &allocator_data) == meter_allocate) return allocator_data;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &script_key);
  Script *script = lua_touserdata(L, -1);
  lua_pop(L, 1);
  if (!script) luaL_error(L, "graft has been closed");
  return script;
}

Context *context_of(lua_State *L) {
  return script_of(L)->context;
}

OpRegistry *registry_of(lua_State *L) {
  return script_of(L)->registry;
}

bool is_trusted(lua_State *L) {
  return script_of(L)->options.is_trusted;
}

void push_table(lua_State *L, EngineTable table) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &table_keys[table]);
}

void reset_table(lua_State *L, EngineTable table) {
  lua_newtable(L);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &table_keys[table]);
}

static void set_script(lua_State *L, Script *script) {
  lua_pushlightuserdata(L, script);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &script_key);
}

static void open_tables(lua_State *L) {
  for (int table = 0; table < TABLE_COUNT; table++) reset_table(L, (EngineTable)table);
  push_table(L, TABLE_GRAPHS);
  lua_createtable(L, 0, 1);
  lua_pushliteral(L, "v");
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
  push_table(L, TABLE_FORWARDS);
  lua_pushliteral(L, "params");
  lua_setfield(L, -2, "__metatable");
  lua_pop(L, 2);
}

static int open_own_state(lua_State *L) {
  set_script(L, lua_touserdata(L, 1));
  lua_gc(L, LUA_GCSTOP); // Nothing here is garbage.
  open_tables(L);
  open_guarded_libraries(L);
  open_module(L);
  lua_gc(L, LUA_GCRESTART);
  return 0;
}

Script *script_new(Context *context, OpRegistry *registry, ScriptOptions options) {
  Script *script = mem_alloc(context, sizeof *script);
  if (!script) return NULL;
  *script = (Script){.context = context, .registry = registry, .options = options};
  script->L = lua_newstate(meter_allocate, script);
  if (script->L) {
    lua_pushcfunction(script->L, open_own_state);
    lua_pushlightuserdata(script->L, script);
    if (lua_pcall(script->L, 1, 0, 0) == LUA_OK) return script;
  }
  script_free(script);
  fail_allocation(context, 0);
  return NULL;
}

void script_free(Script *script) {
  if (!script) return;
  lua_State *L = script->L;
  script->L = NULL;
  if (L) lua_close(L);
  mem_free(script->context, script);
}

void script_set_limits(Script *script, ScriptLimits limits) {
  script->options.limits = limits;
}

bool script_call(Script *script, lua_CFunction function, void *data) {
  lua_State *L = script->L;
  Context *context = script->context;
  if (failed(context) || !check_interrupts(context)) return false;
  if (!lua_checkstack(L, LUA_MINSTACK)) return fail_allocation(context, 0);
  if (script->call_depth++ == 0) meter_start(script);
  lua_pushcfunction(L, function);
  lua_pushlightuserdata(L, data);
  bool succeeded = call_protected(L, 1, 0);
  if (--script->call_depth == 0) {
    expire_graphs(L);
    meter_stop(script);
  }
  return succeeded;
}

// An engine inside a host's state.
typedef struct {
  Context context;
  Script script;
} Guest;

static const char guest_key = 0;

// Whatever holds the Context's memory is younger, and so has been finalized already.
static int close_guest(lua_State *L) {
  Guest *guest = lua_touserdata(L, 1);
  diagnostics_withdraw(&guest->context, NULL);
  if (guest->script.registry) registry_free(guest->script.registry);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &script_key);
  if (lua_touserdata(L, -1) == &guest->script) set_script(L, NULL);
  return 0;
}

static void open_guest(lua_State *L) {
  Guest *guest = lua_newuserdatauv(L, sizeof *guest, 0);
  void *allocator_data;
  lua_Alloc allocate = lua_getallocf(L, &allocator_data);
  context_init(&guest->context, allocate, allocator_data);
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  guest->script = (Script){.context = &guest->context,
                           .L = lua_tothread(L, -1),
                           .options.is_trusted = true,
                           .is_guest = true};
  lua_pop(L, 1);
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, close_guest);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);

  guest->script.registry = registry_new(&guest->context);
  if (!guest->script.registry) luaL_error(L, "not enough memory");
  set_script(L, &guest->script);
  open_tables(L);
  open_module(L);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &guest_key);
}

int script_open_module(lua_State *L) {
  luaL_checkversion(L);
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &script_key);
  const Script *script = lua_touserdata(L, -1);
  bool is_open = lua_rawgetp(L, LUA_REGISTRYINDEX, &guest_key) || (script && !script->is_guest);
  lua_pop(L, 2);
  if (!is_open) open_guest(L);
  push_table(L, TABLE_MODULE);
  return 1;
}
