// graft.tensor, graft.compute and the members of tensors.
#include "script/tensor.h"

#include <inttypes.h>

enum { PRINTED_ELEMENTS = 8 };

// Runs an op on the first `count` arguments.
static int apply(lua_State *L, const char *op, int count, const NamedAttr *attr) {
  Computation computation = {
      .def = registry_find(registry_of(L), str_from(op)),
      .input_count = (size_t)count,
      .attrs = attr,
      .attr_count = attr != NULL,
      .is_portable = true,
  };
  push_computed(L, &computation, 1);
  return 1;
}

// ---- Reading

static int get_dtype(lua_State *L) {
  push_dtype(L, check_tensor(L, 1)->dtype);
  return 1;
}

static int get_shape(lua_State *L) {
  push_shape(L, check_tensor(L, 1)->shape);
  return return_copy(L, "a tensor never changes, and :reshape makes a new one");
}

static int get_rank(lua_State *L) {
  lua_pushinteger(L, check_tensor(L, 1)->shape.rank);
  return 1;
}

static int get_size(lua_State *L) {
  lua_pushinteger(L, check_tensor(L, 1)->count);
  return 1;
}

static int get_stored(lua_State *L) {
  lua_pushinteger(L, check_tensor(L, 1)->stored);
  return 1;
}

static int tensor_item(lua_State *L) {
  const Tensor *tensor = check_tensor(L, 1);
  int given = lua_gettop(L) - 1;
  if (given == 0 && tensor->count != 1)
    raise_error(L, "item() needs indexes for a tensor of %" PRId64 " elements", tensor->count);
  if (given != 0 && given != tensor->shape.rank)
    raise_error(L, "item() got %d indexes for %d dimensions", given, tensor->shape.rank);
  int64_t position = 0;
  for (int i = 0; i < given; i++) {
    int64_t index = luaL_checkinteger(L, i + 2), size = tensor->shape.dims[i];
    if (index < 1 || index > size)
      raise_error(L, "the index %" PRId64 " is not between 1 and %" PRId64, index, size);
    position = position * size + index - 1;
  }
  push_element(L, tensor, position);
  return 1;
}

#define ELEMENTS_REMEDY "keep it in a variable, change that, and give it to graft.tensor"

static int tensor_values(lua_State *L) {
  Tensor flat = *check_tensor(L, 1);
  flat.shape = (Shape){1, &flat.count};
  push_nested_elements(L, &flat);
  return return_copy(L, ELEMENTS_REMEDY);
}

static int tensor_to_table(lua_State *L) {
  push_nested_elements(L, check_tensor(L, 1));
  return return_copy(L, ELEMENTS_REMEDY);
}

static int tensor_to_string(lua_State *L) {
  const Tensor *tensor = check_tensor(L, 1);
  Scratch *scratch = push_scratch(L);
  tensor_print(&scratch->text, tensor, PRINTED_ELEMENTS);
  check_context(L);
  push_str(L, buffer_str(&scratch->text));
  return 1;
}

static int tensors_are_equal(lua_State *L) {
  const Tensor *a = test_tensor(L, 1), *b = test_tensor(L, 2);
  lua_pushboolean(L, a && b && tensor_equal(a, b));
  return 1;
}

static int compare_elements(lua_State *L, int relation) {
  for (int i = 1; i <= 2; i++) {
    const Tensor *tensor = test_tensor(L, i);
    if (!tensor) continue;
    if (tensor->count != 1)
      raise_error(L, "only a tensor of one element has an order; use :less or :greater");
    push_element(L, tensor, 0);
    lua_replace(L, i);
  }
  lua_pushboolean(L, lua_compare(L, 1, 2, relation));
  return 1;
}

static int tensor_is_less(lua_State *L) {
  return compare_elements(L, LUA_OPLT);
}

static int tensor_is_at_most(lua_State *L) {
  return compare_elements(L, LUA_OPLE);
}

// ---- Computing

static int apply_unary(lua_State *L, const char *op) {
  return apply(L, op, 1, NULL);
}

// A plain Lua operand takes the other's dtype.
static int apply_binary(lua_State *L, const char *op) {
  const Tensor *right = test_tensor(L, 2);
  DType dtype = right ? right->dtype : check_tensor(L, 1)->dtype;
  convert_to_tensor(L, 1, dtype);
  convert_to_tensor(L, 2, dtype);
  return apply(L, op, 2, NULL);
}

// Argument 2 lists axes. Without it, they are all listed, in rising or falling order.
static int apply_to_axes(lua_State *L, const char *op, bool falling) {
  int rank = check_tensor(L, 1)->shape.rank;
  lua_settop(L, 2);
  if (lua_isnil(L, 2)) {
    lua_createtable(L, rank, 0);
    for (int i = 0; i < rank; i++) {
      lua_pushinteger(L, falling ? rank - 1 - i : i);
      lua_rawseti(L, -2, i + 1);
    }
    lua_replace(L, 2);
  }
  convert_to_tensor(L, 2, DT_INT64);
  return apply(L, op, 2, NULL);
}

static int apply_reduction(lua_State *L, const char *op) {
  return apply_to_axes(L, op, false);
}

static int apply_with_shape(lua_State *L, const char *op) {
  convert_to_tensor(L, 2, DT_INT64);
  return apply(L, op, 2, NULL);
}

static int tensor_transpose(lua_State *L) {
  return apply_to_axes(L, "Transpose", true);
}

static int tensor_cast(lua_State *L) {
  return apply(L, "Cast", 1, &(NamedAttr){STR("DstT"), attr_type(check_dtype(L, 2))});
}

// Each method that is one op: its name, how it takes its arguments, and the op.
#define OP_METHODS(X)                                                                              \
  X(__add, binary, AddV2)                                                                          \
  X(__sub, binary, Sub)                                                                            \
  X(__mul, binary, Mul)                                                                            \
  X(__div, binary, RealDiv)                                                                        \
  X(__idiv, binary, FloorDiv)                                                                      \
  X(__mod, binary, FloorMod)                                                                       \
  X(__pow, binary, Pow)                                                                            \
  X(__unm, unary, Neg)                                                                             \
  X(maximum, binary, Maximum)                                                                      \
  X(minimum, binary, Minimum)                                                                      \
  X(equal, binary, Equal)                                                                          \
  X(less, binary, Less)                                                                            \
  X(greater, binary, Greater)                                                                      \
  X(abs, unary, Abs)                                                                               \
  X(sqrt, unary, Sqrt)                                                                             \
  X(exp, unary, Exp)                                                                               \
  X(log, unary, Log)                                                                               \
  X(floor, unary, Floor)                                                                           \
  X(ceil, unary, Ceil)                                                                             \
  X(round, unary, Round)                                                                           \
  X(is_finite, unary, IsFinite)                                                                    \
  X(sum, reduction, Sum)                                                                           \
  X(prod, reduction, Prod)                                                                         \
  X(mean, reduction, Mean)                                                                         \
  X(min, reduction, Min)                                                                           \
  X(max, reduction, Max)                                                                           \
  X(all, reduction, All)                                                                           \
  X(any, reduction, Any)                                                                           \
  X(reshape, with_shape, Reshape)                                                                  \
  X(broadcast_to, with_shape, BroadcastTo)

#define DEFINE_METHOD(name, kind, op)                                                              \
  static int method_##op(lua_State *L) {                                                           \
    return apply_##kind(L, #op);                                                                   \
  }
#define LIST_METHOD(name, kind, op) {#name, method_##op},

OP_METHODS(DEFINE_METHOD)

// ---- The module's functions

static int graft_tensor(lua_State *L) {
  lua_settop(L, 3);
  DType dtype = lua_isnil(L, 2) ? DT_INVALID : check_dtype(L, 2);
  const Tensor *tensor = convert_to_tensor(L, 1, dtype);
  if (dtype != DT_INVALID && tensor->dtype != dtype) {
    tensor_cast(L);
    lua_replace(L, 1);
  }
  lua_remove(L, 2);
  if (!lua_isnil(L, 2))
    return apply_with_shape(L, check_tensor(L, 1)->shape.rank ? "Reshape" : "BroadcastTo");
  lua_settop(L, 1);
  return 1;
}

// The attributes in the table at `index`, in the order of the op's definition.
static NamedAttr *check_attrs(lua_State *L, int index, Arena *arena, const OpDef *def) {
  NamedAttr *attrs = ARENA_NEW(arena, NamedAttr, def->attr_count);
  const char **names = ARENA_NEW(arena, const char *, def->attr_count + 1);
  check_context(L);
  for (uint32_t i = 0; i < def->attr_count; i++) {
    const OpAttr *attr = &def->attrs[i];
    names[i] = attr->name.data;
    push_str(L, attr->name);
    lua_rawget(L, index);
    attrs[i] =
        (NamedAttr){attr->name, check_attr(L, lua_gettop(L), arena, attr->name, attr, (Attr){0})};
    lua_pop(L, 1);
  }
  check_keys(L, index, def->name.data, names);
  return attrs;
}

static int graft_compute(lua_State *L) {
  Str op = check_str(L, 1);
  if (!is_table(L, 2)) raise_expected(L, 2, "table");
  const OpDef *def = compute_needs(op) == NEEDS_KERNEL ? NULL : registry_find(registry_of(L), op);
  check_context(L);
  if (!def) raise_error(L, "graft cannot compute %s", QUOTED(op));
  Scratch *scratch = push_scratch(L);
  Computation computation = {
      .def = def,
      .input_count = lua_rawlen(L, 2),
      .attrs = check_attrs(L, 2, &scratch->arena, def),
      .attr_count = def->attr_count,
      .is_portable = true,
  };
  int first = lua_gettop(L) + 1;
  for (size_t i = 0; i < computation.input_count; i++) {
    luaL_checkstack(L, LUA_MINSTACK, "too many inputs");
    lua_rawgeti(L, 2, (lua_Integer)i + 1);
    convert_to_tensor(L, -1, DT_INVALID);
  }
  push_computed(L, &computation, first);
  return (int)computation.output_count;
}

BINDINGS(tensor) {
  static const Field fields[] = {
      {"dtype", get_dtype, NULL}, {"shape", get_shape, NULL},   {"rank", get_rank, NULL},
      {"size", get_size, NULL},   {"stored", get_stored, NULL}, {0},
  };
  static const luaL_Reg methods[] = {
      {"item", tensor_item},
      {"values", tensor_values},
      {"to_table", tensor_to_table},
      {"transpose", tensor_transpose},
      {"cast", tensor_cast},
      {"__eq", tensors_are_equal},
      {"__lt", tensor_is_less},
      {"__le", tensor_is_at_most},
      {"__tostring", tensor_to_string},
      {"__gc", tensor_collect},
      OP_METHODS(LIST_METHOD){0},
  };
  static const luaL_Reg functions[] = {{"tensor", graft_tensor}, {"compute", graft_compute}, {0}};
  add_fields(L, &tensor_class, fields);
  add_methods(L, &tensor_class, methods);
  luaL_setfuncs(L, functions, 0);
}
