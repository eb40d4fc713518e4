// A table that graft returns is a copy, so a write to it would be lost without a word. Lua tells of
// a write only when the key is absent, so such a table is handed out as a view: an empty table that
// reads from the real one.
#include "script/engine.h"

typedef struct {
  const char *remedy;
  bool is_read_only;
  int line; // Of the Lua code that asked for it.
} View;

// A view's one entry, and the registry's entry for the metatable of views, have this key. The entry
// holds the View, whose user value is the real table.
static const char view_key = 0;

static void wrap(lua_State *L, View view);

// Pushes the real table. For a value that is no view, it pushes nothing and returns NULL.
static const View *push_contents(lua_State *L, int index) {
  if (!lua_istable(L, index)) return NULL;
  luaL_checkstack(L, 2, NULL);
  const View *view = lua_rawgetp(L, index, &view_key) ? lua_touserdata(L, -1) : NULL;
  if (view) lua_getiuservalue(L, -1, 1);
  lua_remove(L, view ? -2 : -1);
  return view;
}

bool is_table(lua_State *L, int index) {
  if (!lua_istable(L, index)) return false;
  index = lua_absindex(L, index);
  if (push_contents(L, index)) lua_replace(L, index);
  return lua_istable(L, index);
}

// The innermost Lua function, past those of a library such as table.insert.
static bool find_caller(lua_State *L, lua_Debug *call) {
  for (int level = 1; lua_getstack(L, level, call); level++)
    if (lua_getinfo(L, "l", call) && call->currentline >= 0) return true;
  return false;
}

// Pops a variable's value, and tells whether it is the view at index 1 or the globals that hold it.
static bool holds_view(lua_State *L, const char *variable) {
  int value = lua_gettop(L);
  bool holds = variable[0] != '(' && lua_rawequal(L, value, 1);
  if (strcmp(variable, "_ENV") == 0 && lua_istable(L, value))
    for (lua_pushnil(L); !holds && lua_next(L, value); lua_pop(L, 1))
      holds = lua_rawequal(L, -1, 1);
  lua_settop(L, value - 1);
  return holds;
}

// Whether the program has kept the copy at index 1, and so can still read what it writes there.
static bool is_kept(lua_State *L, const View *view) {
  lua_Debug call;
  if (view->is_read_only) return false;
  if (!find_caller(L, &call) || call.currentline != view->line) return true;
  bool is_held = false;
  const char *name;
  for (int i = 1; !is_held && (name = lua_getlocal(L, &call, i)); i++)
    is_held = holds_view(L, name);
  lua_getinfo(L, "f", &call);
  for (int i = 1; !is_held && (name = lua_getupvalue(L, -1, i)); i++) is_held = holds_view(L, name);
  lua_pop(L, 1);
  return is_held;
}

// Makes the view at index 1 an ordinary table with the contents on top of the stack.
static void release(lua_State *L) {
  lua_pushvalue(L, 1);
  copy_entries(L, -2);
  if (!lua_getmetatable(L, -2)) lua_pushnil(L);
  lua_setmetatable(L, 1);
  lua_pushnil(L);
  lua_rawsetp(L, 1, &view_key);
  lua_pop(L, 1);
}

static const View *check_view(lua_State *L) {
  const View *view = push_contents(L, 1);
  if (!view) raise_error(L, "a table from graft was emptied with rawset");
  return view;
}

// With a key and its value on top of the stack: an inner table becomes a view too, and stays one.
static void wrap_entry(lua_State *L, int contents, const View *view) {
  if (!lua_istable(L, -1)) return;
  if (push_contents(L, -1)) {
    lua_pop(L, 1);
    return;
  }
  wrap(L, *view);
  lua_pushvalue(L, -2);
  lua_pushvalue(L, -2);
  lua_rawset(L, contents);
}

static int view_index(lua_State *L) {
  enum { KEY = 2, CONTENTS };
  const View *view = check_view(L);
  lua_pushvalue(L, KEY);
  lua_pushvalue(L, KEY);
  if (lua_rawget(L, CONTENTS) != LUA_TTABLE) return 1;
  if (is_kept(L, view)) {
    lua_pushvalue(L, CONTENTS);
    release(L);
    lua_pop(L, 1);
  } else {
    wrap_entry(L, CONTENTS, view);
  }
  return 1;
}

static int view_newindex(lua_State *L) {
  const View *view = check_view(L);
  if (!is_kept(L, view))
    raise_error(L, "this table is a copy, so writing to it would change nothing; %s", view->remedy);
  release(L);
  lua_settop(L, 3);
  lua_rawset(L, 1);
  return 0;
}

static int view_length(lua_State *L) {
  check_view(L);
  lua_pushinteger(L, (lua_Integer)lua_rawlen(L, -1));
  return 1;
}

static int view_pairs(lua_State *L) {
  enum { CONTENTS = 2 };
  lua_settop(L, 1);
  const View *view = check_view(L);
  bool is_plain = is_kept(L, view);
  if (is_plain)
    release(L);
  else
    for (lua_pushnil(L); lua_next(L, CONTENTS); lua_pop(L, 1)) wrap_entry(L, CONTENTS, view);
  lua_getglobal(L, "pairs");
  lua_pushvalue(L, is_plain ? 1 : CONTENTS);
  lua_call(L, 1, 3);
  return 3;
}

static void push_view_metatable(lua_State *L) {
  static const luaL_Reg methods[] = {{"__index", view_index},
                                     {"__newindex", view_newindex},
                                     {"__len", view_length},
                                     {"__pairs", view_pairs},
                                     {0}};
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &view_key)) return;
  lua_pop(L, 1);
  luaL_newlib(L, methods);
  lua_pushboolean(L, false);
  lua_setfield(L, -2, "__metatable");
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &view_key);
}

static void wrap(lua_State *L, View view) {
  luaL_checkstack(L, 4, NULL);
  lua_createtable(L, 0, 1);
  *(View *)lua_newuserdatauv(L, sizeof view, 1) = view;
  lua_rotate(L, -3, -1);
  lua_setiuservalue(L, -2, 1);
  lua_rawsetp(L, -2, &view_key);
  push_view_metatable(L);
  lua_setmetatable(L, -2);
}

int return_copy(lua_State *L, const char *remedy) {
  const Script *script = script_of(L);
  // A host's own libraries, such as busted's assertions, read tables raw.
  if (script->is_guest && !script->frame) return 1;
  lua_Debug call;
  if (lua_istable(L, -1) && find_caller(L, &call)) wrap(L, (View){remedy, false, call.currentline});
  return 1;
}

int return_read_only(lua_State *L, const char *remedy) {
  if (lua_istable(L, -1)) wrap(L, (View){.remedy = remedy, .is_read_only = true});
  return 1;
}

int next_in_contents(lua_State *L) {
  if (!is_table(L, 1)) raise_expected(L, 1, "table");
  lua_settop(L, 2);
  if (lua_next(L, 1)) return 2;
  lua_pushnil(L);
  return 1;
}
