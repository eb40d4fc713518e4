// value.shape, and graft.declare_op with its shape functions.
#include "shapes/shapes.h"

#include "script/declared_ops.h"
#include "script/engine.h"
#include "script/tensor.h"

// Its address is the key, in Lua's registry, of the table from an op's name to its shape function.
static const char shape_functions_key = 0;

static const struct {
  const char *name;
  OpFlag flag;
} FLAGS[] = {
    {"stateful", OP_STATEFUL},
    {"commutative", OP_COMMUTATIVE},
    {"communicates", OP_COMMUNICATES},
    {"do_not_optimize", OP_DO_NOT_OPTIMIZE},
};

static const char *const OPTIONS[] = {
    "inputs",       "outputs",         "attrs", "shape",   "stateful", "commutative",
    "communicates", "do_not_optimize", "facts", "compute", NULL};

static void push_shape_or_nil(lua_State *L, Shape shape) {
  if (shape.rank == RANK_UNKNOWN)
    lua_pushnil(L);
  else
    push_shape(L, shape);
}

static int value_get_shape(lua_State *L) {
  Value value = check_value(L, 1);
  Shape shape = graph_refresh_ops(value.node->body->graph) ? value_shape(value) : SHAPE_UNKNOWN;
  check_context(L);
  push_shape_or_nil(L, shape);
  return return_copy(L, "a shape follows from the node's inputs and attributes");
}

static void push_input(lua_State *L, Arena *arena, ShapeContext *shapes, size_t index) {
  lua_createtable(L, 0, 3);
  push_shape_or_nil(L, shapes_input(shapes, index));
  lua_setfield(L, -2, "shape");
  Shape sizes = shapes_input_as_shape(shapes, index);
  Tensor constant;
  bool is_constant = shapes_input_constant(shapes, arena, &constant, index);
  check_context(L);
  push_shape_or_nil(L, sizes);
  lua_setfield(L, -2, "as_shape");
  if (!is_constant) return;
  push_tensor(L, &constant);
  lua_setfield(L, -2, "constant");
}

// A shape function's results lie on the stack from `first` up.
static void take_results(lua_State *L, Arena *arena, ShapeContext *shapes, int first) {
  int count = lua_gettop(L) - first + 1;
  if (count == 2 && !lua_toboolean(L, first) && lua_type(L, first + 1) == LUA_TSTRING) {
    shapes_conflict(shapes, "%s", lua_tostring(L, first + 1));
    return;
  }
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  int64_t output_count = node_output_count(shapes_node(shapes));
  for (int i = 0; i < count; i++) {
    if (lua_isnil(L, first + i)) continue;
    if (!is_table(L, first + i))
      raise_error(L, "result %d must be a shape or nil, not a %s", i + 1,
                  type_name_at(L, first + i));
    if (output_count >= 0 && i >= output_count)
      raise_error(L, "result %d is a shape for an output that the node lacks", i + 1);
    shapes_set_output(shapes, (size_t)i, check_shape(L, first + i, arena));
  }
}

static int call_shape_function(lua_State *L) {
  ShapeContext *shapes = lua_touserdata(L, 1);
  const Node *node = shapes_node(shapes);
  Arena *arena = &push_scratch(L)->arena;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &shape_functions_key);
  if (raw_field(L, -1, node->op->def->name.data) == LUA_TNIL) return 0;
  int first = lua_gettop(L);
  lua_createtable(L, (int)node->input_count, 0);
  for (size_t i = 0; i < node->input_count; i++) {
    push_input(L, arena, shapes, i);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  push_defined_attrs(L, arena, node);
  lua_call(L, 2, LUA_MULTRET);
  take_results(L, arena, shapes, first);
  check_context(L);
  return 0;
}

static bool infer_in_lua(ShapeContext *shapes, void *script) {
  const Node *node = shapes_node(shapes);
  return !shapes_node_fits_op(shapes) || script_call(script, call_shape_function, shapes) ||
         fail_within(node_context(node), "in the shape function for %s", LABEL(node));
}

static const char *check_c_string(lua_State *L, int index, const char *what) {
  if (lua_type(L, index) != LUA_TSTRING)
    raise_error(L, "%s must be a string, not a %s", what, type_name_at(L, index));
  Str text = check_str(L, index);
  if (strlen(text.data) != text.size) raise_error(L, "%s cannot hold a NUL", what);
  return text.data;
}

// They borrow from the declaration at index 1.
static const char *const *check_specs(lua_State *L, Arena *arena, const char *option) {
  int type = raw_field(L, 1, option);
  if (type != LUA_TNIL && type != LUA_TTABLE)
    raise_error(L, "'%s' must be a list of strings, not a %s", option, type_name_at(L, -1));
  size_t count = type == LUA_TNIL ? 0 : check_list(L, lua_gettop(L), "a list of specs", NULL);
  const char **specs = ARENA_NEW(arena, const char *, count + 1);
  check_context(L);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, -1, (lua_Integer)i + 1);
    specs[i] = check_c_string(L, -1, "a spec");
    lua_pop(L, 1);
  }
  specs[count] = NULL;
  lua_pop(L, 1);
  return specs;
}

static unsigned check_flags(lua_State *L) {
  unsigned flags = 0;
  for (size_t i = 0; i < COUNT_OF(FLAGS); i++) {
    int type = raw_field(L, 1, FLAGS[i].name);
    if (type != LUA_TNIL && type != LUA_TBOOLEAN)
      raise_error(L, "'%s' must be true or false, not a %s", FLAGS[i].name, type_name_at(L, -1));
    if (lua_toboolean(L, -1)) flags |= FLAGS[i].flag;
    lua_pop(L, 1);
  }
  return flags;
}

// Its upvalue is the op's name.
static int declare_named_op(lua_State *L) {
  if (check_list(L, 1, "an op's declaration", OPTIONS))
    raise_error(L, "specs belong in 'inputs', 'outputs' or 'attrs'");
  Arena *arena = &push_scratch(L)->arena;
  OpSpec spec = {.name = lua_tostring(L, lua_upvalueindex(1)), .flags = check_flags(L)};
  spec.inputs = check_specs(L, arena, "inputs");
  spec.outputs = check_specs(L, arena, "outputs");
  spec.attrs = check_specs(L, arena, "attrs");
  spec.facts = check_specs(L, arena, "facts");
  spec.compute_function = keep_compute_function(L, spec.name);

  lua_rawgetp(L, LUA_REGISTRYINDEX, &shape_functions_key);
  int type = raw_field(L, 1, "shape");
  if (type != LUA_TNIL && type != LUA_TFUNCTION)
    raise_error(L, "'shape' must be a function, not a %s", type_name_at(L, -1));
  if (type == LUA_TFUNCTION) spec.shape_function = (ShapeFunction){infer_in_lua, script_of(L)};
  if (!registry_declare(registry_of(L), &spec)) raise_pending(L);
  lua_setfield(L, -2, spec.name);
  reset_table(L, TABLE_ATTRS);
  return 0;
}

static int graft_declare_op(lua_State *L) {
  check_c_string(L, 1, "an op's name");
  if (lua_gettop(L) > 1) raise_error(L, "write graft.declare_op \"Name\" { ... }");
  lua_pushcclosure(L, declare_named_op, 1);
  return 1;
}

BINDINGS(shapes) {
  static const Field fields[] = {{"shape", value_get_shape, NULL}, {0}};
  add_fields(L, &value_class, fields);
  lua_newtable(L);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &shape_functions_key);
  lua_pushcfunction(L, graft_declare_op);
  lua_setfield(L, -2, "declare_op");
}
