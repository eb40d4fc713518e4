// Reading and assigning the values of a model's variables.
#include "eval/store.h"
#include "graph/edit.h"
#include "model/narrow.h"
#include "model/saver.h"
#include "model/signature.h"
#include "model/twin_keys.h"
#include "script/engine.h"
#include "script/tensor.h"

static const LuaClass variable_class = {"variable"};

// A variable's user values.
enum { NODE = 1, NAME, KEY, TWIN_KEY, SLICE, OVERRIDE, VALUE_COUNT = OVERRIDE };

static Str text_of(lua_State *L, int which) {
  Str text = lua_getiuservalue(L, 1, which) == LUA_TSTRING ? check_str(L, -1) : (Str){0};
  lua_pop(L, 1); // The variable keeps the string.
  return text;
}

static Node *check_variable(lua_State *L, Restored *restored) {
  check_object(L, 1, &variable_class);
  lua_getiuservalue(L, 1, NODE);
  Node *node = check_node(L, lua_gettop(L));
  lua_pop(L, 1);
  if (!node_is_variable(node)) raise_error(L, "%s is no longer a variable", QUOTED(node->name));
  *restored = (Restored){.key = text_of(L, KEY), .slice = text_of(L, SLICE)};
  if (lua_getiuservalue(L, 1, OVERRIDE) != LUA_TNIL)
    restored->override = check_value(L, lua_gettop(L));
  lua_pop(L, 1);
  if (!restored->key.data)
    raise_error(L, "the variable %s has no value, as the model has no saver; run use_checkpoint",
                QUOTED(node->name));
  return node;
}

static int get_node(lua_State *L) {
  lua_getiuservalue(L, 1, NODE);
  return 1;
}

static int get_name(lua_State *L) {
  lua_getiuservalue(L, 1, NAME);
  return 1;
}

static int get_value(lua_State *L) {
  Restored restored;
  const Node *node = check_variable(L, &restored);
  Tensor tensor;
  read_restored(&push_scratch(L)->arena, node, restored, &tensor);
  check_context(L);
  push_tensor(L, &tensor);
  graph_page_out(node->body->graph, (Str){tensor.data, tensor_stored_size(&tensor)});
  return 1;
}

// A model's initializer may assign a constant after the saver has run, and then that is what
// counts.
static bool replace_override(Node *variable, Node *constant, const Tensor *value) {
  Graph *graph = variable->body->graph;
  EACH_USE (use, constant)
    if (!node_is_pseudo(use->consumer) && use->port != PORT_CONTROL &&
        !(node_sets_variable(use->consumer) && node_input(use->consumer, 0).node == variable))
      return node_fail(variable, STATUS_FAILED,
                       "it is assigned the constant %s as the model starts, which has other uses",
                       QUOTED(constant->name));
  return node_set_attr(graph, constant, STR("value"), attr_tensor(&graph->arena, value));
}

static bool assign(Node *node, Restored restored, Str twin_key, const Tensor *value) {
  return variable_assign(node, restored.key, restored.slice, value) &&
         (!twin_key.data || variable_assign(node, twin_key, restored.slice, value)) &&
         (!restored.override.node || replace_override(node, restored.override.node, value));
}

static int set_value(lua_State *L) {
  Restored restored;
  Node *node = check_variable(L, &restored);
  Graph *graph = node->body->graph;
  Scratch *scratch = push_scratch(L);
  Tensor old;
  describe_restored(&scratch->arena, node, restored, &old);
  check_context(L);
  const Tensor *given = convert_to_tensor(L, 3, old.dtype);
  if (given->dtype != old.dtype || !shape_equal(given->shape, old.shape)) {
    buffer_format(&scratch->text, "%s", dtype_name(old.dtype));
    shape_print(&scratch->text, old.shape);
    buffer_format(&scratch->text, ", not %s", dtype_name(given->dtype));
    shape_print(&scratch->text, given->shape);
    check_context(L);
    raise_error(L, "the variable %s holds %.*s", QUOTED(text_of(L, NAME)), (int)scratch->text.size,
                scratch->text.data);
  }
  Tensor value = check_tensor_for_graph(L, 3, graph);
  Str twin_key = text_of(L, TWIN_KEY);
  EDIT(L, graph, assign(node, restored, twin_key, &value));
  return 0;
}

typedef struct {
  Node *node;
  Str name, twin_key;
  Restored restored;
} Listed;

// Each tensor that the saver restores is listed once, under the name that Python shows.
static Listed *list_variables(Arena *arena, Graph *graph, size_t *count) {
  bool has_saver = graph_has_saver(graph);
  Restored *restored = saver_restored(arena, graph);
  NodeList initializers = {0};
  if (meta_initializers(graph, meta_open(arena, graph), &initializers))
    find_overrides(graph, restored, &initializers);
  vec_free(graph->context, &initializers);
  Listed *all = ARENA_NEW(arena, Listed, graph->node_count + 1);
  CheckpointNames names;
  Map seen = {0}, twins = {0};
  find_twin_keys(arena, &twins, graph, restored);
  for (size_t i = 0; i < twins.entries.count; i++)
    is_first_to_restore(arena, &seen, (Restored){.key = *(Str *)twins.entries.items[i].pointer});
  checkpoint_names_read(arena, &names, graph_stored_tensor(graph, OBJECT_GRAPH_KEY).checkpoint);
  EACH_NODE (node, graph->main) {
    if (failed(graph->context) || !node_is_variable(node)) continue;
    Restored its = restored[node->id];
    if (has_saver && !(its.key.data && is_first_to_restore(arena, &seen, its))) continue;
    Str name = its.slice.size ? (Str){0} : checkpoint_names_get(&names.names, its.key);
    const Str *twin = map_get(&twins, its.key);
    all[(*count)++] = (Listed){node, name.data ? name : node->name, twin ? *twin : (Str){0}, its};
  }
  map_free(graph->context, &seen);
  map_free(graph->context, &twins);
  checkpoint_names_free(graph->context, &names);
  return all;
}

static void set_text(lua_State *L, int which, Str text) {
  if (!text.data) return;
  push_str(L, text);
  lua_setiuservalue(L, -2, which);
}

static int variables(lua_State *L) {
  Graph *graph = check_graph(L, 1);
  size_t count = 0;
  const Listed *all = list_variables(&push_scratch(L)->arena, graph, &count);
  check_context(L);
  lua_createtable(L, (int)count, 0);
  for (size_t i = 0; i < count; i++) {
    push_object(L, &variable_class, 0, VALUE_COUNT);
    push_node(L, all[i].node);
    lua_setiuservalue(L, -2, NODE);
    set_text(L, NAME, all[i].name);
    set_text(L, KEY, all[i].restored.key);
    set_text(L, TWIN_KEY, all[i].twin_key);
    set_text(L, SLICE, all[i].restored.slice);
    push_value(L, all[i].restored.override);
    lua_setiuservalue(L, -2, OVERRIDE);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return return_copy(L, "assign to a variable's value");
}

BINDINGS(variables) {
  static const Field fields[] = {
      {"name", get_name, NULL}, {"node", get_node, NULL}, {"value", get_value, set_value}, {0}};
  add_fields(L, &variable_class, fields);
  add_methods(L, &graph_class, (const luaL_Reg[]){{"variables", variables}, {0}});
}
