// Lua values as attribute values.
#include "script/engine.h"
#include "script/tensor.h"

// Three messages a level, and TensorFlow reads no more than 100.
enum { DEEPEST_FUNCTION = 28 };

typedef struct {
  lua_State *L;
  Arena *arena;
  Str name;
  int depth;
} Conversion;

static bool has_field(lua_State *L, int index, const char *name) {
  if (!is_table(L, index)) return false;
  bool is_there = raw_field(L, index, name);
  lua_pop(L, 1);
  return is_there;
}

_Noreturn static void raise_wrong_kind(const Conversion *conversion, int index, AttrKind kind,
                                       bool is_list) {
  lua_State *L = conversion->L;
  const char *actual = type_name_at(L, index);
  if (kind == ATTR_INT && lua_type(L, index) == LUA_TNUMBER && !is_list) actual = "a fraction";
  raise_error(L, "attribute %s: expected %s, got %s", QUOTED(conversion->name),
              kind == ATTR_NONE ? "a value that an attribute can hold"
                                : attr_type_name(kind, is_list),
              actual);
}

// A table that is nothing else counts as a shape.
static AttrKind guess_kind(lua_State *L, int index) {
  Attr typed;
  if (test_typed_attr(L, index, &typed)) return typed.kind;
  if (test_object(L, index, &tensor_class)) return ATTR_TENSOR;
  if (test_object(L, index, &body_class) || has_field(L, index, "name")) return ATTR_FUNC;
  switch (lua_type(L, index)) {
  case LUA_TSTRING: return ATTR_STRING;
  case LUA_TNUMBER: return lua_isinteger(L, index) ? ATTR_INT : ATTR_FLOAT;
  case LUA_TBOOLEAN: return ATTR_BOOL;
  case LUA_TTABLE: return ATTR_SHAPE;
  default: return ATTR_NONE;
  }
}

static bool looks_like_list(lua_State *L, int index) {
  return guess_kind(L, index) == ATTR_SHAPE && is_table(L, index) &&
         !has_field(L, index, "unknown_rank");
}

static AttrKind guess_item_kind(lua_State *L, int index, size_t count) {
  AttrKind kind = ATTR_NONE;
  for (size_t i = 1; i <= count && (kind == ATTR_NONE || kind == ATTR_INT); i++) {
    lua_rawgeti(L, index, (lua_Integer)i);
    if (kind == ATTR_NONE || guess_kind(L, -1) == ATTR_FLOAT) kind = guess_kind(L, -1);
    lua_pop(L, 1);
  }
  return kind;
}

static Attr convert(Conversion conversion, int index, Attr model);

// For the table of a function's attributes, on top of the stack.
static NamedAttr *convert_bound_attrs(Conversion conversion, Attr original, size_t *count) {
  lua_State *L = conversion.L;
  if (!is_table(L, -1)) raise_error(L, "a function's attr must be a table");
  if (++conversion.depth > DEEPEST_FUNCTION)
    raise_error(L, "attributes are nested past the limit of %d functions", DEEPEST_FUNCTION);
  size_t old_count = 0;
  const NamedAttr *old =
      attr_exists(original) ? attr_func_attrs(conversion.arena, original, &old_count) : NULL;
  check_context(L);
  const Str *names = sorted_keys(L, -1, conversion.arena, count);
  NamedAttr *attrs = ARENA_NEW(conversion.arena, NamedAttr, *count);
  check_context(L);
  for (size_t i = 0; i < *count; i++) {
    conversion.name = names[i];
    push_str(L, names[i]);
    lua_rawget(L, -2);
    Attr model = attrs_find(old, old_count, names[i]);
    Attr value = convert(conversion, lua_gettop(L), model);
    attrs[i] = (NamedAttr){names[i], attr_copy(conversion.arena, value)};
    lua_pop(L, 1);
  }
  return attrs;
}

static Attr convert_function(Conversion conversion, int index) {
  static const char *const keys[] = {"name", "attr", NULL};
  lua_State *L = conversion.L;
  Arena *arena = conversion.arena;
  if (lua_type(L, index) == LUA_TSTRING) return attr_func(arena, check_str(L, index), NULL, 0);
  if (test_object(L, index, &body_class))
    return attr_func(arena, check_body(L, index)->name, NULL, 0);
  if (!has_field(L, index, "name")) raise_wrong_kind(&conversion, index, ATTR_FUNC, false);
  check_keys(L, index, "a function attribute", keys);

  int top = lua_gettop(L);
  Attr original = {0};
  if (lua_getmetatable(L, index) && lua_rawgeti(L, -1, 1)) test_typed_attr(L, -1, &original);
  if (!attr_is(original, ATTR_FUNC)) original = (Attr){0};
  raw_field(L, index, "name");
  Str name = check_str(L, -1);
  size_t count = 0;
  const NamedAttr *attrs =
      raw_field(L, index, "attr") ? convert_bound_attrs(conversion, original, &count) : NULL;
  Attr function = attr_func(arena, name, attrs, count);
  lua_settop(L, top);
  return function;
}

static Attr convert_single(Conversion conversion, int index, AttrKind kind) {
  lua_State *L = conversion.L;
  meter_spend(script_of(L), L);
  Attr typed;
  if (test_typed_attr(L, index, &typed) && attr_is(typed, kind)) return typed;
  int type = lua_type(L, index), is_integer = false;
  lua_Integer integer = type == LUA_TNUMBER ? lua_tointegerx(L, index, &is_integer) : 0;
  if (kind == ATTR_STRING && type == LUA_TSTRING) return attr_string(check_str(L, index));
  if (kind == ATTR_INT && is_integer) return attr_int(integer);
  if (kind == ATTR_FLOAT && type == LUA_TNUMBER) return attr_float((float)lua_tonumber(L, index));
  if (kind == ATTR_BOOL && type == LUA_TBOOLEAN) return attr_bool(lua_toboolean(L, index));
  if (kind == ATTR_TYPE && type == LUA_TSTRING) return attr_type(check_dtype(L, index));
  if (kind == ATTR_SHAPE && type == LUA_TTABLE)
    return attr_shape(conversion.arena, check_shape(L, index, conversion.arena));
  if (kind == ATTR_TENSOR)
    return attr_tensor(conversion.arena, convert_to_tensor(L, index, DT_INVALID));
  if (kind == ATTR_FUNC) return convert_function(conversion, index);
  raise_wrong_kind(&conversion, index, kind, false);
}

static Attr convert_list(Conversion conversion, int index, AttrKind kind) {
  lua_State *L = conversion.L;
  if (!is_table(L, index)) raise_wrong_kind(&conversion, index, kind, true);
  size_t count = check_list(L, index, "a list attribute", NULL);
  if (kind == ATTR_NONE) kind = guess_item_kind(L, index, count);
  Attr *items = ARENA_NEW(conversion.arena, Attr, count);
  check_context(L);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, index, (lua_Integer)i + 1);
    items[i] = convert_single(conversion, lua_gettop(L), kind);
    if (kind == ATTR_TENSOR) items[i] = attr_copy(conversion.arena, items[i]);
    check_context(L);
    lua_pop(L, 1);
  }
  return attr_list(conversion.arena, items, count);
}

static Attr convert_placeholder(lua_State *L, int index) {
  raw_field(L, index, "placeholder");
  Attr attr = {.kind = ATTR_PLACEHOLDER, .bytes = check_str(L, -1)};
  lua_pop(L, 1);
  return attr;
}

// Only the model's kind matters, and it may have none.
static Attr convert(Conversion conversion, int index, Attr model) {
  lua_State *L = conversion.L;
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  Attr attr;
  if (test_typed_attr(L, index, &attr)) return attr;
  if (has_field(L, index, "placeholder")) return convert_placeholder(L, index);
  if (!attr_exists(model) || model.kind == ATTR_PLACEHOLDER || model.kind == ATTR_EMPTY) {
    model.is_list = looks_like_list(L, index);
    model.kind = model.is_list ? ATTR_NONE : guess_kind(L, index);
  }
  attr = (model.is_list ? convert_list : convert_single)(conversion, index, model.kind);
  check_context(L);
  return attr;
}

Attr check_attr(lua_State *L, int index, Arena *arena, Str name, const OpAttr *def, Attr like) {
  if (lua_isnoneornil(L, index)) return (Attr){0};
  Attr model = def ? (Attr){.kind = def->kind, .is_list = def->is_list} : like;
  return convert((Conversion){L, arena, name, 0}, lua_absindex(L, index), model);
}

Attr attr_for_graph(Graph *graph, Attr attr) {
  if (attr.content.data) attr.content = arena_copy(&graph->arena, attr.content);
  return attr;
}

const OpAttr *check_attr_name(lua_State *L, const OpDef *def, Str name) {
  const OpAttr *attr = def ? op_def_attr(def, name) : NULL;
  if (attr || !def || str_starts_with(name, STR("_"))) return attr;
  Suggestion suggestion = {.wanted = name};
  for (uint32_t i = 0; i < def->attr_count; i++) suggestion_offer(&suggestion, def->attrs[i].name);
  raise_error(L, "%s has no attribute %s%s", def->name.data, QUOTED(name), HINT(&suggestion));
}
