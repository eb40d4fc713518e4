// Tensors to and from Lua's own values.
#include "script/tensor.h"

// Lists nest this deep at most, which bounds the recursion below.
enum { MAX_NESTING = 16 };

typedef struct Reader Reader;

struct Reader {
  lua_State *L;
  int rank;
  int64_t dims[MAX_NESTING];
  void (*take)(Reader *reader); // Gets each element, on top of the stack.
  DType dtype;
  void *data;
  int64_t position;
  Arena *arena;
};

// The first item at each depth gives the shape; visit_elements holds the others to it.
static void measure_lists(Reader *reader, int index) {
  lua_State *L = reader->L;
  lua_pushvalue(L, index);
  while (is_table(L, -1)) {
    if (reader->rank == MAX_NESTING)
      raise_error(L, "a tensor's lists nest over %d deep", MAX_NESTING);
    reader->dims[reader->rank++] = (int64_t)lua_rawlen(L, -1);
    lua_rawgeti(L, -1, 1);
    lua_remove(L, -2);
  }
  lua_pop(L, 1);
}

// Pops the value that it visits.
// NOLINTNEXTLINE(misc-no-recursion)
static void visit_elements(Reader *reader, int depth) {
  lua_State *L = reader->L;
  bool is_list = is_table(L, -1);
  if (is_list != (depth < reader->rank) ||
      (is_list && (int64_t)lua_rawlen(L, -1) != reader->dims[depth]))
    raise_error(L, "a tensor's lists must have the same length at each depth");
  if (!keep_going(context_of(L))) raise_pending(L);
  if (!is_list) reader->take(reader);
  for (int64_t i = 1; is_list && i <= reader->dims[depth]; i++) {
    lua_rawgeti(L, -1, i);
    visit_elements(reader, depth + 1);
  }
  lua_pop(L, 1);
}

// As tf.constant chooses.
static void widen_dtype(Reader *reader) {
  lua_State *L = reader->L;
  if (lua_isinteger(L, -1)) {
    lua_Integer value = lua_tointeger(L, -1);
    if (reader->dtype == DT_INVALID) reader->dtype = DT_INT32;
    if (reader->dtype == DT_INT32 && (value < INT32_MIN || value > INT32_MAX))
      reader->dtype = DT_INT64;
  } else if (lua_type(L, -1) == LUA_TNUMBER) {
    if (reader->dtype != DT_BOOL && reader->dtype != DT_STRING) reader->dtype = DT_FLOAT;
  } else if (reader->dtype == DT_INVALID) {
    if (lua_isboolean(L, -1)) reader->dtype = DT_BOOL;
    if (lua_isstring(L, -1)) reader->dtype = DT_STRING;
  }
}

static void store_integer(Reader *reader) {
  lua_State *L = reader->L;
  int is_whole;
  lua_Integer value = lua_tointegerx(L, -1, &is_whole);
  element_set_int(reader->data, reader->dtype, reader->position, value);
  // A uint64 takes any Lua integer, as its bits.
  Tensor stored = {.dtype = reader->dtype, .stored = reader->position + 1, .data = reader->data};
  if (!is_whole || tensor_int(&stored, reader->position) != value)
    raise_error(L, "%s is not a value of type %s", luaL_tolstring(L, -1, NULL),
                dtype_name(reader->dtype));
}

static void store_element(Reader *reader) {
  lua_State *L = reader->L;
  DTypeClass class = dtype_class(reader->dtype);
  int wanted = class == DTYPE_TEXT      ? LUA_TSTRING
               : class == DTYPE_BOOLEAN ? LUA_TBOOLEAN
                                        : LUA_TNUMBER;
  if (lua_type(L, -1) != wanted)
    raise_error(L, "a tensor of type %s cannot hold a %s", dtype_name(reader->dtype),
                type_name_at(L, lua_gettop(L)));
  if (class == DTYPE_TEXT)
    ((Str *)reader->data)[reader->position] = arena_copy(reader->arena, check_str(L, -1));
  else if (class == DTYPE_BOOLEAN)
    element_set_int(reader->data, DT_BOOL, reader->position, lua_toboolean(L, -1));
  else if (class == DTYPE_SIGNED || class == DTYPE_UNSIGNED)
    store_integer(reader);
  else
    element_set_double(reader->data, reader->dtype, reader->position, lua_tonumber(L, -1));
  reader->position++;
}

const Tensor *convert_to_tensor(lua_State *L, int index, DType dtype) {
  const Tensor *tensor = test_tensor(L, index);
  if (tensor) return tensor;
  index = lua_absindex(L, index);
  luaL_checkany(L, index);
  luaL_checkstack(L, MAX_NESTING + LUA_MINSTACK, NULL);
  Reader reader = {.L = L, .dtype = dtype, .take = widen_dtype};
  measure_lists(&reader, index);
  if (dtype == DT_INVALID) {
    lua_pushvalue(L, index);
    visit_elements(&reader, 0);
    if (reader.dtype == DT_INVALID) reader.dtype = DT_FLOAT;
  }
  reader.take = store_element;
  reader.data = push_new_tensor(L, reader.dtype, (Shape){reader.rank, reader.dims}, &reader.arena);
  lua_pushvalue(L, index);
  visit_elements(&reader, 0);
  check_context(L);
  lua_replace(L, index);
  return check_tensor(L, index);
}

void push_element(lua_State *L, const Tensor *tensor, int64_t index) {
  if (!keep_going(context_of(L))) raise_pending(L);
  switch (dtype_class(tensor->dtype)) {
  case DTYPE_FLOATING: lua_pushnumber(L, tensor_double(tensor, index)); break;
  case DTYPE_SIGNED:
  case DTYPE_UNSIGNED: lua_pushinteger(L, tensor_int(tensor, index)); break;
  case DTYPE_BOOLEAN: lua_pushboolean(L, tensor_int(tensor, index) != 0); break;
  case DTYPE_TEXT: push_str(L, tensor_string(tensor, index)); break;
  default: raise_error(L, "Lua has no value for an element of type %s", dtype_name(tensor->dtype));
  }
}

// NOLINTNEXTLINE(misc-no-recursion)
static void push_lists(lua_State *L, const Tensor *tensor, int depth, int64_t *position) {
  if (depth == tensor->shape.rank) {
    push_element(L, tensor, (*position)++);
    return;
  }
  if (!keep_going(context_of(L))) raise_pending(L);
  lua_newtable(L);
  for (int64_t i = 0; i < tensor->shape.dims[depth]; i++) {
    push_lists(L, tensor, depth + 1, position);
    lua_rawseti(L, -2, i + 1);
  }
}

void push_nested_elements(lua_State *L, const Tensor *tensor) {
  if (tensor->shape.rank > MAX_NESTING)
    raise_error(L, "a tensor's lists nest over %d deep", MAX_NESTING);
  luaL_checkstack(L, MAX_NESTING + LUA_MINSTACK, NULL);
  push_lists(L, tensor, 0, &(int64_t){0});
}
