// Graphs as Lua objects, and how long they last.
#include "script/handles/graphs.h"

const LuaClass graph_class = {"graph"};

enum { SMALLEST_WINDOW = 16, LARGEST_WINDOW = 4096 };

static int collect_graph(lua_State *L) {
  GraphHandle *handle = check_object(L, 1, &graph_class);
  if (handle->document) document_free(handle->document);
  handle->document = NULL;
  handle->graph = NULL;
  return 0;
}

static GraphHandle *push_empty_handle(lua_State *L) {
  return push_object(L, &graph_class, sizeof(GraphHandle), OWNER);
}

// For the handle on top of the stack.
static void add_weak_table(lua_State *L, int user_value, uint32_t array_size) {
  lua_createtable(L, (int)array_size, 0);
  push_table(L, TABLE_GRAPHS);
  lua_getmetatable(L, -1); // The same weakness.
  lua_setmetatable(L, -3);
  lua_pop(L, 1);
  lua_setiuservalue(L, -2, user_value);
}

// For the handle on top of the stack.
static void attach_graph(lua_State *L, Graph *graph) {
  GraphHandle *handle = lua_touserdata(L, -1);
  handle->window = SMALLEST_WINDOW;
  while (handle->window < LARGEST_WINDOW && handle->window < graph->node_count) handle->window *= 2;
  add_weak_table(L, PLACED_PARTS, handle->window * PLACES_PER_NODE);
  add_weak_table(L, DISPLACED_PARTS, 0);
  push_table(L, TABLE_GRAPHS);
  lua_pushvalue(L, -2);
  lua_rawsetp(L, -2, graph);
  lua_pop(L, 1);
  handle->graph = graph;
}

Document **push_document_owner(lua_State *L) {
  static const luaL_Reg methods[] = {{"__gc", collect_graph}, {NULL, NULL}};
  add_methods(L, &graph_class, methods);
  GraphHandle *handle = push_empty_handle(L);
  handle->owner = handle;
  return &handle->document;
}

int push_owned_graphs(lua_State *L) {
  int owner_index = lua_gettop(L);
  GraphHandle *owner = lua_touserdata(L, owner_index);
  const Document *document = owner->document;
  for (size_t i = 0; i < document->graphs.count; i++) {
    luaL_checkstack(L, LUA_MINSTACK, "too many graphs");
    if (i > 0) {
      push_empty_handle(L)->owner = owner;
      lua_pushvalue(L, owner_index);
      lua_setiuservalue(L, -2, OWNER);
    }
    attach_graph(L, document->graphs.items[i]);
  }
  return (int)document->graphs.count;
}

void pin_graph(lua_State *L, int index, bool is_pinned) {
  ((GraphHandle *)lua_touserdata(L, index))->is_pinned = is_pinned;
}

void expire_graphs(lua_State *L) {
  push_table(L, TABLE_GRAPHS);
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    GraphHandle *handle = lua_touserdata(L, -1);
    if (handle->owner || handle->is_pinned) continue;
    lua_pushnil(L);
    lua_rawsetp(L, -4, handle->graph);
    handle->graph = NULL;
  }
  lua_pop(L, 1);
}

GraphHandle *push_table_and_graph(lua_State *L, Graph *graph) {
  push_table(L, TABLE_GRAPHS);
  if (!lua_rawgetp(L, -1, graph)) {
    if (script_of(L)->call_depth == 0) raise_error(L, "this graph is being collected");
    lua_pop(L, 1);
    push_empty_handle(L);
    attach_graph(L, graph);
  }
  return lua_touserdata(L, -1);
}

void push_graph(lua_State *L, Graph *graph) {
  if (!graph) {
    lua_pushnil(L);
    return;
  }
  push_table_and_graph(L, graph);
  lua_replace(L, -2);
}

Graph *check_graph(lua_State *L, int index) {
  const GraphHandle *handle = check_object(L, index, &graph_class);
  check_not_stale(L, handle);
  return handle->graph;
}
