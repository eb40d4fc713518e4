// The parts that patterns and templates have in common.
#include "script/rules/term.h"

#include "script/tensor.h"

#include <stdlib.h>

const LuaClass term_class = {"pattern"};

const char *term_name(const Term *term) {
  static const char *const names[] = {
      [TERM_OP] = "an op",
      [TERM_ANY_VERSION] = "graft.any_version",
      [TERM_ANY_OP] = "graft.any_op",
      [TERM_PLAIN_IDENTITY] = "graft.plain_identity",
      [TERM_ANY_OF] = "graft.any_of",
      [TERM_LIKE] = "graft.like",
      [TERM_OPTIONAL] = "graft.optional",
      [TERM_CAPTURE] = "graft.capture",
      [TERM_REST] = "graft.rest",
      [TERM_CONSTANT] = "a constant",
      [TERM_AS] = ":as",
      [TERM_OUTPUT] = ":output",
      [TERM_NAMED] = ":named",
      [TERM_ON] = ":on",
      [TERM_DTYPE] = ":dtype",
      [TERM_SHAPE] = ":shape",
      [TERM_WHERE] = ":where",
  };
  return term->is_filled ? "graft.filled" : names[term->kind];
}

Str read_str(lua_State *L, int index, Arena *arena) {
  Str copy = arena_copy(arena, check_str(L, index));
  if (!copy.data) raise_pending(L);
  return copy;
}

bool is_bare_constant(lua_State *L, int index) {
  int type = lua_type(L, index);
  if (type == LUA_TUSERDATA) return test_object(L, index, &tensor_class);
  if (is_table(L, index)) {
    type = lua_rawgeti(L, index, 1);
    lua_pop(L, 1);
  }
  return type == LUA_TNUMBER || type == LUA_TBOOLEAN;
}

static LiteralItem read_item(lua_State *L, Arena *arena) {
  if (lua_isinteger(L, -1)) return (LiteralItem){LITERAL_INTEGER, .integer = lua_tointeger(L, -1)};
  switch (lua_type(L, -1)) {
  case LUA_TNUMBER: return (LiteralItem){LITERAL_REAL, .real = lua_tonumber(L, -1)};
  case LUA_TBOOLEAN: return (LiteralItem){LITERAL_BOOLEAN, .integer = lua_toboolean(L, -1)};
  case LUA_TSTRING: return (LiteralItem){LITERAL_TEXT, .text = read_str(L, -1, arena)};
  default:
    raise_error(L, "a constant holds numbers, booleans or strings, not a %s", type_name_at(L, -1));
  }
}

// For the value on top of the stack.
static void read_items(lua_State *L, Arena *arena, Literal *literal) {
  bool is_list = is_table(L, -1);
  literal->count = is_list ? check_list(L, -1, "a constant", NULL) : 1;
  if (is_list) literal->form = LITERAL_VECTOR;
  LiteralItem *items = check_allocated(L, ARENA_NEW(arena, LiteralItem, literal->count));
  for (size_t i = 0; i < literal->count; i++) {
    if (is_list) lua_rawgeti(L, -1, (lua_Integer)i + 1);
    items[i] = read_item(L, arena);
    if (is_list) lua_pop(L, 1);
  }
  literal->items = items;
}

Literal *read_literal(lua_State *L, int index, Arena *arena, Graph *graph) {
  Literal *literal = check_allocated(L, ARENA_NEW(arena, Literal, 1));
  const Term *term = test_term(L, index);
  if (term) {
    literal->form = term->is_filled ? LITERAL_FILLED : LITERAL_SCALAR;
    literal->dtype = term->dtype;
    literal->tolerance = term->tolerance;
    lua_getiuservalue(L, index, TERM_SUBJECT);
  } else {
    lua_pushvalue(L, index);
  }
  if (lua_isnil(L, -1)) {
    literal = NULL;
  } else if (lua_isuserdata(L, -1)) {
    literal->form = LITERAL_TENSOR;
    literal->tensor = check_tensor_for_graph(L, lua_gettop(L), graph);
    if (!shape_copy(arena, &literal->tensor.shape, literal->tensor.shape)) raise_pending(L);
  } else {
    read_items(L, arena, literal);
  }
  lua_pop(L, 1);
  return literal;
}

Attr read_attr(lua_State *L, int index, Arena *arena, Graph *graph, Str name, const OpAttr *def,
               Attr like) {
  Attr attr = attr_for_graph(graph, check_attr(L, index, arena, name, def, like));
  if (attr_holds_bytes(attr)) attr.bytes = arena_copy(arena, attr.bytes);
  if (failed(graph->context)) raise_pending(L);
  return attr;
}

Str *read_attr_names(lua_State *L, int index, Arena *arena, size_t *count) {
  index = lua_absindex(L, index);
  *count = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) *count += lua_type(L, -2) == LUA_TSTRING;
  Str *names = check_allocated(L, ARENA_NEW(arena, Str, *count)), *next = names;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
    if (lua_type(L, -2) == LUA_TSTRING) *next++ = read_str(L, -2, arena);
  if (*count > 1) qsort(names, *count, sizeof *names, str_compare_items);
  return names;
}

Op *read_op(lua_State *L, int index, Graph *graph) {
  Str name = check_str(L, index);
  Op *op = graph_known_op(graph, name);
  if (op) return op;
  Suggestion suggestion = graph_suggest_op(graph, name);
  if (suggestion.best.size)
    raise_error(L, "there is no op %s%s (graft.declare_op adds a custom one)", QUOTED(name),
                HINT(&suggestion));
  graph_warn(graph, NULL,
             "a rule names the op %s, which neither TensorFlow nor this graph has "
             "(graft.declare_op adds a custom one)",
             QUOTED(name));
  op = graph_op(graph, name);
  check_context(L);
  return op;
}

const Matcher **current_match(lua_State *L) {
  static const char key = 0;
  if (!lua_rawgetp(L, LUA_REGISTRYINDEX, &key)) {
    lua_pop(L, 1);
    *(const Matcher **)lua_newuserdatauv(L, sizeof(Matcher *), 0) = NULL;
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &key);
  }
  const Matcher **match = (const Matcher **)lua_touserdata(L, -1);
  lua_pop(L, 1);
  return match;
}
