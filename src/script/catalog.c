// The steps that go by name: built-in passes, standard rule files and the host's passes.
#include "script/source.h"
#include "script/step.h"

static void push_pass(lua_State *L, const Pass *pass) {
  Step *step = push_step(L, STEP_PASS, str_from(pass->name));
  step->is_named = true;
  step->doc = str_from(pass->doc ? pass->doc : "");
  step->keeps_shapes = pass->keeps_shapes;
  step->params = pass->params;
  step->param_count = pass->param_count;
  step->pass = pass;
}

static const Pass *find_pass(Str name) {
  for (const Pass *const *pass = builtin_passes; *pass; pass++)
    if (str_is(name, (*pass)->name)) return *pass;
  return NULL;
}

// Empty unless the file is directly in rules/.
static Str standard_name(const EmbeddedFile *file) {
  Str path = str_from(file->path);
  if (!str_is(str_split(&path, '/'), "rules") || str_contains(path, STR("/"))) return STR("");
  return str_take(path, path.size - STR(".lua").size);
}

static const EmbeddedFile *find_standard(Str name) {
  for (const EmbeddedFile *file = embedded_files; file->path && name.size; file++)
    if (str_equal(standard_name(file), name)) return file;
  return NULL;
}

// Such a step may edit one copy of a computation and not another, as a user's own rule may.
static bool lets_user_pick_nodes(const Step *step) {
  for (size_t i = 0; i < step->param_count; i++)
    if (strcmp(step->params[i].name, "nodes") == 0) return true;
  return false;
}

bool push_named_step(lua_State *L, Str name) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  push_table(L, TABLE_STEPS);
  push_str(L, name);
  if (!lua_rawget(L, -2)) {
    const Pass *pass = find_pass(name);
    const EmbeddedFile *file = find_standard(name);
    lua_pop(L, pass || file ? 1 : 2);
    if (!pass && !file) return false;
    // Its rules are not those of the file that asks for it.
    Script *script = script_of(L);
    bool collected = script->collects_rules;
    script->collects_rules = false;
    if (pass)
      push_pass(L, pass);
    else
      push_standard_step(L, file->path, file->text);
    script->collects_rules = collected;
    Step *step = lua_touserdata(L, -1);
    step->is_standard = !lets_user_pick_nodes(step);
    push_str(L, name);
    lua_pushvalue(L, -2);
    lua_rawset(L, -4);
  }
  lua_remove(L, -2);
  return true;
}

static void add_name(lua_State *L, Str name) {
  if (!name.size) return;
  push_str(L, name);
  lua_pushboolean(L, true);
  lua_rawset(L, -3);
}

void push_step_names(lua_State *L) {
  push_table(L, TABLE_STEPS);
  push_copy(L, -1);
  lua_remove(L, -2);
  for (const Pass *const *pass = builtin_passes; *pass; pass++)
    add_name(L, str_from((*pass)->name));
  for (const EmbeddedFile *file = embedded_files; file->path; file++)
    add_name(L, standard_name(file));
}

void push_known_step(lua_State *L, Str name) {
  if (push_named_step(L, name)) return;
  Suggestion suggestion = {.wanted = name};
  push_step_names(L);
  suggest_key(L, -1, &suggestion);
  fail(context_of(L), STATUS_USAGE, "there is no step %s%s", QUOTED(name),
       suggestion.best.size ? HINT(&suggestion) : "; `graft passes` lists them");
  raise_pending(L);
}

typedef struct {
  const Pass *pass;
  HostPassFunction run;
  void *data;
} HostPass;

static const char *keep_optional(lua_State *L, const char *text) {
  return text ? step_keep_text(L, -1, str_from(text)).data : NULL;
}

static void copy_specs(lua_State *L, Step *step) {
  ParamSpec *specs = lua_newuserdatauv(L, step->param_count * sizeof *specs, 0);
  step_anchor(L, -2);
  for (size_t i = 0; i < step->param_count; i++) {
    specs[i] = step->params[i];
    specs[i].name = keep_optional(L, specs[i].name);
    specs[i].doc = keep_optional(L, specs[i].doc);
    specs[i].default_text = keep_optional(L, specs[i].default_text);
    specs[i].choices = keep_optional(L, specs[i].choices);
  }
  step->params = specs;
}

static int add_pass(lua_State *L) {
  const HostPass *host = lua_touserdata(L, 1);
  Str name = str_from(host->pass->name);
  push_step_names(L);
  if (lua_getfield(L, -1, name.data)) {
    fail(context_of(L), STATUS_USAGE, "there is a step %s already", QUOTED(name));
    raise_pending(L);
  }
  push_table(L, TABLE_STEPS);
  push_pass(L, host->pass);
  Step *step = lua_touserdata(L, -1);
  step->pass = NULL;
  step->run_host_pass = host->run;
  step->host_data = host->data;
  step->doc = step_keep_text(L, -1, step->doc);
  copy_specs(L, step);
  lua_setfield(L, -2, name.data);
  return 0;
}

bool script_add_pass(Script *script, const Pass *pass, HostPassFunction run, void *data) {
  return script_call(script, add_pass, &(HostPass){pass, run, data});
}

typedef struct {
  const char *name;
  lua_CFunction function;
  void *data;
} HostFunction;

static int add_function(lua_State *L) {
  const HostFunction *host = lua_touserdata(L, 1);
  push_members(L, &host_class);
  lua_pushlightuserdata(L, host->data);
  lua_pushcclosure(L, host->function, 1);
  lua_setfield(L, -2, host->name);
  return 0;
}

bool script_add_function(Script *script, const char *name, lua_CFunction function, void *data) {
  return script_call(script, add_function, &(HostFunction){name, function, data});
}

typedef struct {
  Arena *arena;
  Str *names;
  size_t count;
} NameList;

static int list_names(lua_State *L) {
  NameList *list = lua_touserdata(L, 1);
  push_step_names(L);
  list->names = sorted_keys(L, -1, list->arena, &list->count);
  for (size_t i = 0; i < list->count; i++) list->names[i] = arena_copy(list->arena, list->names[i]);
  check_context(L);
  return 0;
}

Str *script_step_names(Script *script, Arena *arena, size_t *count) {
  NameList list = {.arena = arena};
  bool succeeded = script_call(script, list_names, &list);
  *count = succeeded ? list.count : 0;
  return succeeded ? list.names : NULL;
}
