// The host's own passes and Lua functions.
#include "api/engine.h"

_Static_assert((int)GRAFT_PARAM_STRING == (int)PARAM_STRING &&
                   (int)GRAFT_PARAM_INTEGER == (int)PARAM_INTEGER &&
                   (int)GRAFT_PARAM_NUMBER == (int)PARAM_NUMBER &&
                   (int)GRAFT_PARAM_BOOLEAN == (int)PARAM_BOOLEAN &&
                   (int)GRAFT_PARAM_LIST == (int)PARAM_LIST &&
                   (int)GRAFT_PARAM_FILE == (int)PARAM_FILE,
               "the public parameter types are the core's");

typedef struct {
  graft_pass_function run;
  void *data;
  size_t param_count;
} HostPass;

static graft_param export_param(Arena *arena, const Param *param) {
  graft_str *items = ARENA_NEW(arena, graft_str, param->item_count + 1);
  for (size_t i = 0; items && i < param->item_count; i++) items[i] = public_str(param->items[i]);
  return (graft_param){.is_set = param->is_set,
                       .string = public_str(param->text),
                       .integer = param->integer,
                       .number = param->number,
                       .boolean = param->boolean,
                       .items = items,
                       .item_count = param->item_count};
}

static bool run_host_pass(void *data, Graph *graph, const Param *params) {
  const HostPass *pass = data;
  graft_engine *engine = engine_of(graph->context);
  Arena arena = {.context = graph->context};
  graft_param *exported = ARENA_NEW(&arena, graft_param, pass->param_count + 1);
  for (size_t i = 0; exported && i < pass->param_count; i++)
    exported[i] = export_param(&arena, &params[i]);
  if (!failed(graph->context)) {
    callback_begin(engine);
    callback_end(engine, pass->run(pass->data, (graft_graph *)graph, exported));
  }
  arena_free(&arena);
  return !failed(graph->context);
}

static const ParamSpec *import_specs(Arena *arena, const graft_param_spec *given, size_t count) {
  ParamSpec *specs = ARENA_NEW(arena, ParamSpec, count + 1);
  for (size_t i = 0; specs && i < count; i++) {
    require(arena->context, given[i].name, "a parameter's name");
    if ((unsigned)given[i].type > GRAFT_PARAM_FILE)
      fail(arena->context, STATUS_USAGE, "%d is not a graft_param_type", (int)given[i].type);
    specs[i] = (ParamSpec){.name = given[i].name,
                           .type = (ParamType)given[i].type,
                           .doc = given[i].doc ? given[i].doc : "",
                           .default_text = given[i].default_text,
                           .is_optional = given[i].is_optional,
                           .choices = given[i].choices};
  }
  return specs;
}

graft_status graft_register_pass(graft_engine *engine, const char *name, const char *doc,
                                 const graft_param_spec *params, size_t param_count,
                                 graft_pass_function run, void *data) {
  Context *context = &engine->context;
  if (!name || !run) return graft_fail(engine, GRAFT_USAGE, "a pass needs a name and a function");
  Arena arena = {.context = context};
  Pass pass = {.name = name,
               .doc = doc ? doc : "",
               .params = import_specs(&arena, params, param_count),
               .param_count = param_count};
  HostPass *host = ARENA_NEW(&engine->arena, HostPass, 1);
  if (host && !failed(context) && engine_script(engine)) {
    *host = (HostPass){run, data, param_count};
    script_add_pass(engine->script, &pass, run_host_pass, host);
  }
  arena_free(&arena);
  return engine_return(engine);
}

graft_status graft_register_function(graft_engine *engine, const char *name,
                                     int (*function)(struct lua_State *state), void *data) {
  if (!name || !function)
    return graft_fail(engine, GRAFT_USAGE, "a Lua function needs a name and a C function");
  if (engine_script(engine)) script_add_function(engine->script, name, function, data);
  return engine_return(engine);
}

int graft_open_lua(struct lua_State *state) {
  return script_open_module(state);
}
