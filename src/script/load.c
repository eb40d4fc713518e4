// Loading rule files, and the cache that makes it cheap to load one again.
#include "io/path.h"
#include "script/sandbox/guards.h"
#include "script/source.h"
#include "script/step.h"

enum { MOST_CACHED_FILES = 64 };

// The items of an entry in the cache.
enum { ENTRY_TEXT = 1, ENTRY_FOLDER, ENTRY_DEPENDENCIES, ENTRY_STEP };

static Str stem_of(const char *path) {
  Str name = path_name(path);
  return path_name_ends_with(path, ".lua") ? str_take(name, name.size - STR(".lua").size) : name;
}

// The comment that opens the file, as one paragraph a line.
static void push_opening_comment(lua_State *L, Str text) {
  luaL_Buffer doc;
  luaL_buffinit(L, &doc);
  const char *separator = "";
  while (str_starts_with(text, STR("--")) && !str_starts_with(text, STR("--[")) &&
         !str_starts_with(text, STR("---@"))) {
    Str line = str_split(&text, '\n');
    while (line.size && (line.data[0] == '-' || line.data[0] == ' ')) line = str_drop(line, 1);
    if (str_ends_with(line, STR("\r"))) line.size--;
    if (line.size) luaL_addstring(&doc, separator);
    luaL_addlstring(&doc, line.data, line.size);
    if (luaL_bufflen(&doc)) separator = line.size ? " " : "\n";
  }
  luaL_pushresult(&doc);
}

static int convert_result(lua_State *L) {
  push_as_runnable(L, 1);
  return 1;
}

// Runs the text with the globals on top of the stack, and puts the step that it returns there.
static void evaluate(lua_State *L, const char *path, Str text) {
  int globals = lua_gettop(L);
  lua_pushcfunction(L, convert_result);
  push_chunk(L, text, path, globals);
  lua_call(L, 0, 1);
  if (lua_isnil(L, -1))
    raise_error(L, "%s: a rule file must return a step, a list of steps or a function", path);
  // No line of the file is running any more, so the error names the file.
  if (!call_protected(L, 1, 1)) {
    Context *context = context_of(L);
    if (context->status == STATUS_USAGE) context->status = STATUS_FAILED;
    fail_within(context, "%s", path);
    raise_pending(L);
  }

  Step *step = push_step_copy(L, -1);
  step->file = step_keep_text(L, -1, stem_of(path));
  if (!step->is_named) step->name = step->file;
  step->is_named = true;
  if (!step->doc.size) {
    push_opening_comment(L, text);
    step->doc = check_str(L, -1);
    step_anchor(L, -2);
  }
  lua_replace(L, globals);
  lua_settop(L, globals);
}

void push_standard_step(lua_State *L, const char *path, Str text) {
  push_environment_for(L, ORIGIN_STANDARD, NULL, 0);
  make_globals_strict(L);
  evaluate(L, path, text);
}

// A rule file, ready to run.
typedef struct {
  const char *name;
  Str text;
  const char *folder; // Resolved; empty for text and for a pipe.
} Source;

// What it points to is left on the stack.
static Source open_source(lua_State *L, StepSource source) {
  if (source.text.data) return (Source){source.name, source.text, ""};
  Arena *arena = &push_scratch(L)->arena;
  const char *resolved = path_resolve(arena, source.name);
  const char *folder = resolved[0] ? path_parent(arena, resolved) : "";
  check_context(L);
  return (Source){source.name, push_file(L, source.name), folder};
}

// Pushes a table for the files that it requires, and then its globals.
static void push_globals_for(lua_State *L, Source source) {
  lua_newtable(L);
  push_environment_for(L, source.folder[0] ? ORIGIN_FILE : ORIGIN_TEXT, source.folder, -1);
  make_globals_strict(L);
}

static bool entry_is_current(lua_State *L, int entry, Source source) {
  lua_rawgeti(L, entry, ENTRY_TEXT);
  lua_rawgeti(L, entry, ENTRY_FOLDER);
  bool is_current =
      str_equal(check_str(L, -2), source.text) && str_is(check_str(L, -1), source.folder);
  lua_rawgeti(L, entry, ENTRY_DEPENDENCIES);
  for (lua_pushnil(L); is_current && lua_next(L, -2); lua_pop(L, 1))
    is_current = file_is_unchanged(L, lua_tostring(L, -2), -1);
  lua_settop(L, entry);
  return is_current;
}

static void push_new_entry(lua_State *L, Source source) {
  lua_createtable(L, ENTRY_STEP, 0);
  push_str(L, source.text);
  lua_rawseti(L, -2, ENTRY_TEXT);
  lua_pushstring(L, source.folder);
  lua_rawseti(L, -2, ENTRY_FOLDER);
  push_globals_for(L, source);
  reseed_random(L);
  evaluate(L, source.name, source.text);
  lua_rawseti(L, -3, ENTRY_STEP);
  lua_rawseti(L, -2, ENTRY_DEPENDENCIES);

  Script *script = script_of(L);
  if (++script->cached_files % MOST_CACHED_FILES == 0) reset_table(L, TABLE_FILES);
  push_table(L, TABLE_FILES);
  lua_pushvalue(L, -2);
  lua_setfield(L, -2, source.name);
  lua_pop(L, 1);
}

static int load_file(lua_State *L) {
  Source source = open_source(L, *(const StepSource *)lua_touserdata(L, 1));
  push_table(L, TABLE_FILES);
  if (!lua_getfield(L, -1, source.name) || !entry_is_current(L, lua_gettop(L), source))
    push_new_entry(L, source);
  lua_rawgeti(L, -1, ENTRY_STEP);
  return 1;
}

static bool names_file(const char *name) {
  return path_name_ends_with(name, ".lua") || strchr(name, '/');
}

void push_loaded_step(lua_State *L, StepSource source) {
  if (!source.text.data && !names_file(source.name)) {
    if (push_named_step(L, str_from(source.name))) return;
    if (!path_exists(source.name) || path_is_folder(source.name))
      push_known_step(L, str_from(source.name));
  }
  lua_pushcfunction(L, load_file);
  lua_pushlightuserdata(L, &source);
  lua_call(L, 1, 1);
}

static int execute(lua_State *L) {
  Source source = open_source(L, *(const StepSource *)lua_touserdata(L, 1));
  push_globals_for(L, source);
  push_chunk(L, source.text, source.name, -1);
  lua_call(L, 0, 0);
  return 0;
}

bool script_execute(Script *script, StepSource source) {
  return script_call(script, execute, &source);
}
