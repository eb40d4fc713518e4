// Each rule file has globals of its own, and its own `require`.
#include "io/path.h"
#include "script/sandbox/guards.h"
#include "script/source.h"

#include <sys/stat.h>

// The upvalues of `require`.
enum { GLOBALS = 1, LOADED, RUNNING, ORIGIN, FOLDER, DEPENDENCIES, UPVALUE_COUNT = DEPENDENCIES };

// Pushes a copy of the table, with copies of the tables in it.
static void push_private_copy(lua_State *L, int index) {
  push_copy(L, index);
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    if (!lua_istable(L, -1)) continue;
    lua_pushvalue(L, -2);
    push_copy(L, -2);
    lua_rawset(L, -5);
  }
}

// Names stay below the folder as they are spelled; where links lead is checked apart.
static bool is_module_name(Str name) {
  bool starts_part = true;
  for (size_t i = 0; i < name.size; i++) {
    bool separates = name.data[i] == '.' || name.data[i] == '/';
    if (name.data[i] == '\0' || (separates && starts_part)) return false;
    starts_part = separates;
  }
  return !starts_part;
}

static void mark_running(lua_State *L, bool is_running) {
  lua_pushvalue(L, 1);
  lua_pushboolean(L, is_running);
  lua_rawset(L, lua_upvalueindex(RUNNING));
}

static void run_module(lua_State *L, Str text, const char *path) {
  lua_pushvalue(L, 1);
  lua_rawget(L, lua_upvalueindex(RUNNING));
  if (lua_toboolean(L, -1))
    raise_error(L, "module %s is required again while it is loading", QUOTED(check_str(L, 1)));
  push_chunk(L, text, path, lua_upvalueindex(GLOBALS));
  lua_pushvalue(L, 1);
  mark_running(L, true);
  int outcome = lua_pcall(L, 1, 1, 0);
  mark_running(L, false);
  if (outcome != LUA_OK) lua_error(L);
}

static bool require_file(lua_State *L, const char *ending) {
  const char *folder = lua_tostring(L, lua_upvalueindex(FOLDER));
  Arena *arena = &push_scratch(L)->arena;
  const char *relative = luaL_gsub(L, lua_tostring(L, 1), ".", "/");
  const char *path = lua_pushfstring(L, "%s/%s%s", folder, relative, ending);
  const char *resolved = path_resolve(arena, path);
  check_context(L);
  struct stat status;
  if (stat(resolved, &status) != 0 || !S_ISREG(status.st_mode)) return false;
  if (!is_trusted(L) && !path_is_within(resolved, folder))
    raise_error(L, "module %s is a link that leads out of the rule file's folder",
                QUOTED(check_str(L, 1)));

  Str text = push_file(L, resolved);
  lua_pushvalue(L, -1);
  lua_setfield(L, lua_upvalueindex(DEPENDENCIES), path);
  run_module(L, text, path);
  return true;
}

static bool require_library(lua_State *L, Str name, Origin origin) {
  if (str_is(name, "graft"))
    push_table(L, TABLE_MODULE);
  else if (str_is(name, "graft.internal") && origin == ORIGIN_LIBRARY)
    push_internal(L);
  else if (find_embedded("lua", name))
    push_library(L, name);
  else
    return false;
  bool is_shared = origin == ORIGIN_LIBRARY || script_of(L)->is_guest;
  if (lua_istable(L, -1) && !is_shared) push_private_copy(L, -1);
  return true;
}

static bool require_neighbour(lua_State *L, Str name, Origin origin) {
  if (!is_module_name(name)) return false;
  if (origin == ORIGIN_FILE) return require_file(L, ".lua") || require_file(L, "/init.lua");
  const EmbeddedFile *file = origin == ORIGIN_STANDARD ? find_embedded("rules", name) : NULL;
  if (file) run_module(L, file->text, file->path);
  return file != NULL;
}

static void require_installed(lua_State *L, Str name) {
  if (str_ends_with(name, STR(".lua")))
    raise_error(L, "module %s not found: a module's name has no .lua", QUOTED(name));
  if (!is_trusted(L))
    raise_error(L,
                "module %s not found: a rule file can require graft, and the Lua files in or "
                "below its own folder",
                QUOTED(name));
  lua_getglobal(L, "require");
  lua_pushvalue(L, 1);
  lua_call(L, 1, 1);
}

static int require(lua_State *L) {
  Str name = check_str(L, 1);
  lua_settop(L, 1);
  lua_pushvalue(L, 1);
  if (lua_rawget(L, lua_upvalueindex(LOADED))) return 1;

  Origin origin = (Origin)lua_tointeger(L, lua_upvalueindex(ORIGIN));
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (!require_library(L, name, origin) && !require_neighbour(L, name, origin))
    require_installed(L, name);
  if (lua_isnil(L, -1)) lua_pushboolean(L, true);
  lua_pushvalue(L, 1);
  lua_pushvalue(L, -2);
  lua_rawset(L, lua_upvalueindex(LOADED));
  return 1;
}

static void push_trusted_globals(lua_State *L) {
  lua_newtable(L);
  lua_createtable(L, 0, 1);
  lua_pushglobaltable(L);
  lua_setfield(L, -2, "__index");
  lua_setmetatable(L, -2);
}

static void push_sandboxed_globals(lua_State *L) {
  lua_pushglobaltable(L);
  push_private_copy(L, -1);
  lua_remove(L, -2);
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "_G");
  lua_pushvalue(L, -1);
  lua_pushcclosure(L, guarded_load, 1);
  lua_setfield(L, -2, "load");
}

void push_environment_for(lua_State *L, Origin origin, const char *folder, int dependencies) {
  if (origin == ORIGIN_FILE) dependencies = lua_absindex(L, dependencies);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (is_trusted(L))
    push_trusted_globals(L);
  else
    push_sandboxed_globals(L);
  lua_pushcfunction(L, next_in_contents);
  lua_setfield(L, -2, "next");

  lua_pushvalue(L, -1);
  lua_newtable(L);
  lua_newtable(L);
  lua_pushinteger(L, origin);
  lua_pushstring(L, folder);
  if (origin == ORIGIN_FILE)
    lua_pushvalue(L, dependencies);
  else
    lua_pushnil(L);
  lua_pushcclosure(L, require, UPVALUE_COUNT);
  lua_setfield(L, -2, "require");
}

void push_environment(lua_State *L) {
  push_environment_for(L, ORIGIN_TEXT, NULL, 0);
}
