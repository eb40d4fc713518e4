// Lua says only that a name was nil. These hints say why, where graft can tell.
#include "script/engine.h"

static bool is_left_out_of_sandbox(Str name) {
  static const char *const names[] = {"io",       "os",   "debug", "package",  "dofile",
                                      "loadfile", "dump", "save",  "serialize"};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (str_is(name, names[i])) return true;
  return false;
}

// From "attempt to index a nil value (global 'os')"; empty for another message.
static Str nil_name(Str message, bool *is_global) {
  size_t start = str_find_last(message, '(');
  if (!str_ends_with(str_take(message, start), STR("a nil value ")) ||
      !str_ends_with(message, STR("')")))
    return STR("");
  Str rest = str_drop(message, start);
  Str kind = str_split(&rest, '\'');
  *is_global = str_is(kind, "(global ");
  return *is_global || str_is(kind, "(field ") || str_is(kind, "(method ") ? str_split(&rest, '\'')
                                                                           : STR("");
}

static void push_hint(lua_State *L, Str name, bool is_global) {
  const char *text = lua_pushlstring(L, name.data, name.size);
  bool is_withheld, is_member = is_module_member(L, -1, &is_withheld);
  if (is_withheld || (!is_trusted(L) && is_left_out_of_sandbox(name)))
    lua_pushfstring(L, "; the sandbox has no %s, and --trust lifts it", text);
  else if (is_global && str_is(name, "graft"))
    lua_pushliteral(L, "; is `local graft = require \"graft\"` missing?");
  else if (is_global && is_member)
    lua_pushfstring(L, "; did you mean graft.%s?", text);
  else if (is_global && registry_find(registry_of(L), name))
    lua_pushfstring(L, "; did you mean graft.op.%s?", text);
  else
    lua_pushliteral(L, "");
  lua_remove(L, -2);
}

void explain_nil(lua_State *L) {
  bool is_global = false;
  Str name = nil_name(check_str(L, -1), &is_global);
  if (!name.size) return;
  push_hint(L, name, is_global);
  lua_concat(L, 2);
}
