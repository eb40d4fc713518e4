// The prompt's hold on the graph. What entries mean is up to lua/graft/prompt.lua.
#include "script/prompt.h"

#include "io/path.h"
#include "script/source.h"
#include "script/step.h"
#include "shapes/run_check.h"

struct Prompt {
  Script *script;
  Graph *graph;
  void (*print)(void *data, Str text);
  void *print_data;
  int session, graph_handle; // References in Lua's registry.
  VEC(Transaction) entries;  // Those that changed the graph stay open, one inside the other.
};

// Whoever types at the prompt may name any rule file, even in the sandbox.
static int load_step(lua_State *L) {
  push_loaded_step(L, (StepSource){.name = check_str(L, 1).data});
  return 1;
}

static int start(lua_State *L) {
  Prompt *prompt = lua_touserdata(L, 1);
  const char *folder = path_resolve(&push_scratch(L)->arena, ".");
  check_context(L);
  lua_newtable(L);
  int dependencies = lua_gettop(L);
  push_library(L, STR("graft.prompt"));
  push_environment_for(L, folder[0] ? ORIGIN_FILE : ORIGIN_TEXT, folder, dependencies);
  push_graph(L, prompt->graph);
  lua_pushvalue(L, -1);
  prompt->graph_handle = luaL_ref(L, LUA_REGISTRYINDEX);
  pin_graph(L, -1, true);
  lua_pushcfunction(L, load_step);
  lua_call(L, 3, 1);
  prompt->session = luaL_ref(L, LUA_REGISTRYINDEX);
  return 0;
}

Prompt *prompt_new(Script *script, Document *document, void (*print)(void *data, Str text),
                   void *data) {
  Prompt *prompt = mem_alloc(script->context, sizeof *prompt);
  if (!prompt) return NULL;
  *prompt = (Prompt){script, document_main_graph(document), print, data, LUA_NOREF, LUA_NOREF, {0}};
  if (script_call(script, start, prompt)) return prompt;
  prompt_free(prompt);
  return NULL;
}

// Its diagnostics have been delivered since it began.
static Transaction pop_entry(Prompt *prompt) {
  Transaction entry = vec_pop(&prompt->entries);
  entry.diagnostics = prompt->script->context->diagnostics;
  return entry;
}

void prompt_free(Prompt *prompt) {
  if (!prompt) return;
  Script *script = prompt->script;
  lua_State *L = script->L;
  while (prompt->entries.count) graph_merge(prompt->graph, pop_entry(prompt));
  if (lua_rawgeti(L, LUA_REGISTRYINDEX, prompt->graph_handle)) pin_graph(L, -1, false);
  lua_pop(L, 1);
  if (script->call_depth == 0) expire_graphs(L);
  luaL_unref(L, LUA_REGISTRYINDEX, prompt->graph_handle);
  luaL_unref(L, LUA_REGISTRYINDEX, prompt->session);
  vec_free(script->context, &prompt->entries);
  mem_free(script->context, prompt);
}

typedef struct {
  const Prompt *prompt;
  Str text;
  bool is_incomplete;
  Buffer *out;
} Request;

static void ask_session(lua_State *L, const Request *request, const char *method) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, request->prompt->session);
  lua_getfield(L, -1, method);
  lua_insert(L, -2);
  push_str(L, request->text);
  lua_call(L, 2, 1);
}

static int run_entry(lua_State *L) {
  Request *request = lua_touserdata(L, 1);
  ask_session(L, request, "compile");
  request->is_incomplete = lua_isnil(L, -1);
  if (request->is_incomplete) return 0;
  push_as_runnable(L, -1)->name = STR("the entry");
  lua_pushnil(L);
  if (step_run(L, -2, -1, request->prompt->graph)) return 0;
  Context *context = context_of(L);
  if (context->status == STATUS_DECLINED) {
    context->status = STATUS_FAILED;
    fail_within(context, "declined");
  }
  raise_pending(L);
}

static void run_with_printer(Request *request) {
  const Prompt *prompt = request->prompt;
  ScriptOptions *options = &prompt->script->options, outer = *options;
  options->print = prompt->print;
  options->print_data = prompt->print_data;
  script_call(prompt->script, run_entry, request);
  *options = outer;
}

bool prompt_evaluate(Prompt *prompt, Str text, Changes *changes, bool *is_incomplete) {
  Graph *graph = prompt->graph;
  *changes = (Changes){0};
  *is_incomplete = false;
  if (!vec_reserve(graph->context, &prompt->entries, 1)) return false;
  RunCheck check = run_check_begin(graph);
  Transaction entry = graph_begin(graph);
  Request request = {.prompt = prompt, .text = text};
  if (!failed(graph->context)) run_with_printer(&request);
  *is_incomplete = request.is_incomplete;
  if (failed(graph->context) || graph_edit_count(graph) == entry.edit_count ||
      !graph_verify_edits(graph, entry)) {
    run_check_free(&check);
    return graph_merge(graph, entry);
  }
  if (!run_check_end(&check, entry)) return graph_merge(graph, entry);
  *changes = graph_changes(graph, entry);
  return vec_push(graph->context, &prompt->entries, entry);
}

bool prompt_undo(Prompt *prompt) {
  if (prompt->entries.count == 0)
    return fail(prompt->script->context, STATUS_FAILED, "there is nothing to undo");
  graph_rollback(prompt->graph, pop_entry(prompt));
  return true;
}

static int complete(lua_State *L) {
  const Request *request = lua_touserdata(L, 1);
  ask_session(L, request, "complete");
  buffer_append(request->out, check_str(L, -1));
  check_context(L);
  return 0;
}

bool prompt_complete(Prompt *prompt, Str start, Buffer *out) {
  return script_call(prompt->script, complete,
                     &(Request){.prompt = prompt, .text = start, .out = out});
}
