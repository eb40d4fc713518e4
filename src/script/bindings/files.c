// What only hosts and trusted rule files may do: load and save graphs, and load rule files.
#include "model/save.h"
#include "script/step.h"

static const char *check_path(lua_State *L, int index) {
  Str path = check_str(L, index);
  if (strlen(path.data) != path.size) raise_error(L, "a path cannot hold a NUL byte");
  return path.data;
}

static void settle(lua_State *L) {
  deliver_guest_diagnostics(L);
  check_context(L);
}

// The collector does not see a document's memory, so it is told of it.
static int return_graphs(lua_State *L, size_t bytes_before) {
  settle(L);
  size_t kibibytes = (context_of(L)->bytes_in_use - bytes_before) >> 10;
  int count = push_owned_graphs(L);
  if (kibibytes > 0 && kibibytes < INT32_MAX && lua_gc(L, LUA_GCISRUNNING) == 1)
    lua_gc(L, LUA_GCSTEP, (int)kibibytes);
  return count;
}

static int graft_load(lua_State *L) {
  const char *path = check_path(L, 1);
  Document **document = push_document_owner(L);
  size_t bytes_before = context_of(L)->bytes_in_use;
  *document = document_read(context_of(L), registry_of(L), path, false);
  return return_graphs(L, bytes_before);
}

static int graft_parse(lua_State *L) {
  Str bytes = check_str(L, 1);
  const char *name = lua_isnoneornil(L, 2) ? "the graph's text" : check_path(L, 2);
  Document **document = push_document_owner(L);
  size_t bytes_before = context_of(L)->bytes_in_use;
  *document = document_from_bytes(context_of(L), registry_of(L), bytes, name, true);
  return return_graphs(L, bytes_before);
}

static int graft_new(lua_State *L) {
  Document **document = push_document_owner(L);
  size_t bytes_before = context_of(L)->bytes_in_use;
  *document = document_new(context_of(L), registry_of(L));
  return return_graphs(L, bytes_before);
}

static int graph_save(lua_State *L) {
  const Graph *graph = check_graph(L, 1);
  const char *path = check_path(L, 2);
  bool force = false;
  // In graph:save(assert(path, "message")), the message comes along.
  if (!lua_isnoneornil(L, 3) && lua_type(L, 3) != LUA_TSTRING) {
    if (!lua_istable(L, 3)) raise_expected(L, 3, "a table of options");
    check_keys(L, 3, "a save", (const char *const[]){"force", NULL});
    if (raw_field(L, 3, "force") > LUA_TBOOLEAN) raise_error(L, "force must be true or false");
    force = lua_toboolean(L, -1);
  }
  model_save(graph->document, path, force);
  settle(L);
  return 0;
}

static int graph_serialize(lua_State *L) {
  static const char *const encodings[] = {"binary", "text", NULL};
  Document *document = check_graph(L, 1)->document;
  ContainerFormat format = {document->container.format.kind,
                            luaL_checkoption(L, 2, "binary", encodings) == 1};
  Buffer *owner = &push_scratch(L)->text;
  Str bytes = {0};
  if (model_to_bytes(document, &bytes, format)) {
    buffer_free(owner);
    *owner = (Buffer){document->context, (char *)bytes.data, bytes.size, bytes.size};
  }
  settle(L);
  push_str(L, bytes);
  return 1;
}

static int graft_load_step(lua_State *L) {
  push_loaded_step(L, (StepSource){.name = check_path(L, 1)});
  return 1;
}

BINDINGS(files) {
  static const luaL_Reg functions[] = {{"load", graft_load},
                                       {"parse", graft_parse},
                                       {"new", graft_new},
                                       {"load_step", graft_load_step},
                                       {0}};
  static const luaL_Reg methods[] = {{"save", graph_save}, {"serialize", graph_serialize}, {0}};
  add_functions_if(L, is_trusted(L), functions);
  if (is_trusted(L)) add_lazy_members(L, "graft.testing", (const char *const[]){"testing", NULL});
  if (is_trusted(L)) add_methods(L, &graph_class, methods);
  for (const luaL_Reg *method = methods; method->name && !is_trusted(L); method++)
    add_absent_member(L, &graph_class, method->name);
}
