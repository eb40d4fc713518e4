// graph:eval and graph:compare, which run graphs.
#include "model/evaluation/compare.h"

#include "script/engine.h"
#include "script/tensor.h"

// A name, or a node or a value of the main graph.
static Str check_name(lua_State *L, int index, Graph *graph, Scratch *scratch) {
  Value value = test_value(L, index);
  if (!value.node && lua_type(L, index) != LUA_TSTRING)
    raise_error(L, "what is fetched must be a name, a node or a value, not a %s",
                type_name_at(L, index));
  scratch->text.size = 0;
  if (value.node) {
    check_belongs(L, value.node, graph, graph->main);
    value_spell(&scratch->text, value);
  } else {
    buffer_append(&scratch->text, check_str(L, index));
  }
  Str name = arena_copy(&scratch->arena, buffer_str(&scratch->text));
  check_context(L);
  return name;
}

static void read_fetches(lua_State *L, Graph *graph, Scratch *scratch, EvalOptions *options) {
  int index = lua_gettop(L);
  bool is_list = is_table(L, index);
  options->fetch_count = is_list ? check_list(L, index, "'fetch'", NULL) : 1;
  Str *fetches = ARENA_NEW(&scratch->arena, Str, options->fetch_count);
  check_context(L);
  for (size_t i = 0; i < options->fetch_count; i++) {
    if (is_list) lua_rawgeti(L, index, (lua_Integer)i + 1);
    fetches[i] = check_name(L, lua_gettop(L), graph, scratch);
    lua_settop(L, index);
  }
  options->fetches = fetches;
}

// The tensors stay on the stack. Lua's real numbers keep their precision until their type is known.
static void read_inputs(lua_State *L, Arena *arena, EvalOptions *options) {
  int index = lua_gettop(L);
  if (!is_table(L, index)) raise_error(L, "'inputs' must be a table from names to tensors");
  const Str *names = sorted_keys(L, index, arena, &options->input_count);
  GivenInput *inputs = ARENA_NEW(arena, GivenInput, options->input_count);
  check_context(L);
  for (size_t i = 0; i < options->input_count; i++) {
    luaL_checkstack(L, LUA_MINSTACK, "too many inputs");
    raw_field(L, index, names[i].data);
    lua_pushvalue(L, -1);
    const Tensor *tensor = convert_to_tensor(L, -1, DT_INVALID);
    if (tensor->dtype == DT_FLOAT) tensor = convert_to_tensor(L, -2, DT_DOUBLE);
    inputs[i] = (GivenInput){names[i], .tensor = *tensor};
  }
  options->inputs = inputs;
}

// What they borrow stays on the stack.
static EvalOptions check_options(lua_State *L, int index, const char *const *names,
                                 Scratch *scratch) {
  EvalOptions options = {0};
  if (lua_isnil(L, index)) return options;
  if (!is_table(L, index)) raise_expected(L, index, "a table of options");
  if (check_list(L, index, "the options", names))
    raise_error(L, "each option needs its name, as in { fetch = \"y\" }");
  if (raw_field(L, index, "signature")) options.signature = check_str(L, lua_gettop(L));
  if (raw_field(L, index, "seed") && !lua_isinteger(L, -1))
    raise_error(L, "'seed' must be an integer, not a %s", type_name_at(L, -1));
  options.seed = (uint64_t)lua_tointeger(L, -1);
  if (raw_field(L, index, "fetch")) read_fetches(L, check_graph(L, 1), scratch, &options);
  if (raw_field(L, index, "inputs")) read_inputs(L, &scratch->arena, &options);
  return options;
}

static void push_named_tensors(lua_State *L, const NamedTensor *tensors, size_t count) {
  lua_createtable(L, 0, (int)count);
  for (size_t i = 0; i < count; i++) {
    push_str(L, tensors[i].name);
    push_tensor(L, &tensors[i].tensor);
    lua_rawset(L, -3);
  }
}

static int graph_eval(lua_State *L) {
  static const char *const names[] = {"inputs", "fetch", "signature", "seed", NULL};
  Graph *graph = check_graph(L, 1);
  lua_settop(L, 3);
  Scratch *scratch = push_scratch(L);
  bool fetches_one = !lua_isnil(L, 2) && !is_table(L, 2);
  EvalOptions options = check_options(L, fetches_one ? 3 : 2, names, scratch);
  if (fetches_one) {
    lua_pushvalue(L, 2);
    read_fetches(L, graph, scratch, &options);
  }
  size_t count;
  const NamedTensor *outputs = model_evaluate(&scratch->arena, graph, &options, &count);
  check_context(L);
  if (fetches_one)
    push_tensor(L, &outputs[0].tensor);
  else
    push_named_tensors(L, outputs, count);
  return 1;
}

static void set_number_field(lua_State *L, const char *field, double number) {
  lua_pushnumber(L, number);
  lua_setfield(L, -2, field);
}

static void push_compared_outputs(lua_State *L, const ModelComparison *comparison) {
  lua_newtable(L);
  for (size_t i = 0; i < comparison->output_count; i++) {
    const ComparedOutput *output = &comparison->outputs[i];
    push_str(L, output->name);
    lua_newtable(L);
    lua_pushboolean(L, output->is_same);
    lua_setfield(L, -2, "same");
    set_number_field(L, "absolute_error", output->absolute);
    set_number_field(L, "relative_error", output->relative);
    lua_rawset(L, -3);
  }
}

static void push_first_difference(lua_State *L, const ModelComparison *comparison) {
  const FirstDifference *first = &comparison->first_difference;
  lua_newtable(L);
  push_node(L, (Node *)first->node);
  lua_setfield(L, -2, "node");
  push_named_tensors(L, comparison->inputs, comparison->input_count);
  lua_setfield(L, -2, "inputs");
  set_text_field(L, "error", first->error);
  if (first->error.data) return;
  push_tensor(L, &first->expected);
  lua_setfield(L, -2, "first");
  push_tensor(L, &first->found);
  lua_setfield(L, -2, "second");
}

static int graph_compare(lua_State *L) {
  static const char *const names[] = {"inputs", "fetch", "signature", "seed", "tolerance", NULL};
  Graph *first = check_graph(L, 1), *second = check_graph(L, 2);
  lua_settop(L, 3);
  Scratch *scratch = push_scratch(L);
  EvalOptions options = check_options(L, 3, names, scratch);
  bool has_tolerance = !lua_isnil(L, 3) && raw_field(L, 3, "tolerance");
  if (has_tolerance && (lua_type(L, -1) != LUA_TNUMBER || !(lua_tonumber(L, -1) >= 0)))
    raise_error(L, "'tolerance' must be a number that is not negative");
  ModelComparison comparison;
  models_compare(&scratch->arena, &comparison, first, second, &options,
                 has_tolerance ? lua_tonumber(L, -1) : -1);
  check_context(L);
  lua_pushboolean(L, comparison.is_same);
  lua_newtable(L);
  push_compared_outputs(L, &comparison);
  lua_setfield(L, -2, "outputs");
  if (comparison.is_same) return 2;
  push_first_difference(L, &comparison);
  lua_setfield(L, -2, "first_difference");
  return 2;
}

BINDINGS(evaluate) {
  static const luaL_Reg methods[] = {{"eval", graph_eval}, {"compare", graph_compare}, {0}};
  add_methods(L, &graph_class, methods);
}
