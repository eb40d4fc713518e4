// graft.op, and the other ways to write a pattern or a node to build.
#include "script/rules/term.h"
#include "script/tensor.h"

#include <math.h>

static const LuaClass ops_class = {"list of ops"};

// `subject` and `detail` are positive stack indices, or 0 for none.
static Term *push_term(lua_State *L, TermKind kind, int subject, int detail) {
  Term *term = push_object(L, &term_class, sizeof *term, TERM_DETAIL);
  term->kind = kind;
  if (subject) {
    lua_pushvalue(L, subject);
    lua_setiuservalue(L, -2, TERM_SUBJECT);
  }
  if (detail) {
    lua_pushvalue(L, detail);
    lua_setiuservalue(L, -2, TERM_DETAIL);
  }
  return term;
}

static void check_name(lua_State *L, int index) {
  if (check_str(L, index).size == 0) raise_error(L, "a name cannot be empty");
}

void push_op_term(lua_State *L, int index) {
  check_name(L, index);
  push_term(L, TERM_OP, index, 0);
}

static int index_ops(lua_State *L) {
  check_object(L, 1, &ops_class);
  lua_getiuservalue(L, 1, 1);
  lua_pushvalue(L, 2);
  if (lua_rawget(L, -2)) return 1;
  push_op_term(L, 2);
  lua_pushvalue(L, 2);
  lua_pushvalue(L, -2);
  lua_rawset(L, -5);
  return 1;
}

// The stack of give_inputs.
enum { CALLEE = 1, FIELDS, SUBJECT };

// These faults are found here, and not when the term is used, for the sake of the line number.
static void check_fields(lua_State *L, Term *term) {
  const OpDef *def = NULL;
  lua_Integer last = 0;
  for (lua_pushnil(L); lua_next(L, FIELDS); lua_pop(L, 1)) {
    if (lua_type(L, -2) == LUA_TSTRING) {
      if (!term->has_attrs && term->kind == TERM_OP)
        def = registry_find(registry_of(L), check_str(L, SUBJECT));
      if (!def) check_context(L);
      term->has_attrs = true;
      check_attr_name(L, def, check_str(L, -2));
      continue;
    }
    lua_Integer position = lua_isinteger(L, -2) ? lua_tointeger(L, -2) : 0;
    if (position < 1) raise_error(L, "an op's table holds inputs, from 1, and named attributes");
    if (position > last) last = position;
    term->input_count++;
  }
  for (lua_Integer i = 1; last != (lua_Integer)term->input_count; i++, lua_pop(L, 1))
    if (!lua_rawgeti(L, FIELDS, i))
      raise_error(L, "input %lld of %s is nil", (long long)i,
                  term->kind == TERM_OP ? QUOTED(check_str(L, SUBJECT)) : term_name(term));
}

static int give_inputs(lua_State *L) {
  const Term *callee = check_object(L, CALLEE, &term_class);
  if (callee->kind > TERM_LIKE) raise_error(L, "inputs cannot follow %s", term_name(callee));
  if (callee->is_called) raise_error(L, "this op has its inputs already; is a comma missing?");
  if (!is_table(L, FIELDS) || lua_gettop(L) != FIELDS)
    raise_error(L, "an op takes its inputs in braces, as in op.Neg { \"x\" }");
  lua_getiuservalue(L, CALLEE, TERM_SUBJECT);
  Term *term = push_term(L, callee->kind, SUBJECT, FIELDS);
  term->is_called = true;
  check_fields(L, term);
  return 1;
}

// ---- The module's functions

static int graft_any_version(lua_State *L) {
  check_name(L, 1);
  push_term(L, TERM_ANY_VERSION, 1, 0);
  return 1;
}

static int graft_any_of(lua_State *L) {
  if (check_list(L, 1, "graft.any_of", NULL) == 0)
    raise_error(L, "graft.any_of has no alternative");
  push_term(L, TERM_ANY_OF, 1, 0);
  return 1;
}

static int graft_like(lua_State *L) {
  if (lua_type(L, 1) != LUA_TSTRING) check_node(L, 1);
  push_term(L, TERM_LIKE, 1, 0);
  return 1;
}

static int graft_optional(lua_State *L) {
  check_object(L, 1, &term_class);
  push_term(L, TERM_OPTIONAL, 1, 0);
  return 1;
}

static int graft_capture(lua_State *L) {
  check_name(L, 1);
  push_term(L, TERM_CAPTURE, 1, 0);
  return 1;
}

static int graft_rest(lua_State *L) {
  lua_settop(L, 1);
  if (!lua_isnil(L, 1)) check_name(L, 1);
  push_term(L, TERM_REST, 1, 0);
  return 1;
}

static Term *push_constant_term(lua_State *L) {
  DType dtype = lua_isnoneornil(L, 2) ? DT_INVALID : check_dtype(L, 2);
  Term *term = push_term(L, TERM_CONSTANT, 1, 0);
  term->dtype = dtype;
  return term;
}

// A tensor of one element, such as a constant that a rule has computed with, stands for that.
static void check_plain_value(lua_State *L) {
  const Tensor *tensor = test_tensor(L, 1);
  if (tensor && tensor->count == 1) {
    push_element(L, tensor, 0);
    lua_replace(L, 1);
  }
  if (!lua_isstring(L, 1) && !lua_isboolean(L, 1))
    raise_expected(L, 1, "a number, a boolean or a string");
}

static int graft_scalar(lua_State *L) {
  check_plain_value(L);
  push_constant_term(L);
  return 1;
}

static int graft_filled(lua_State *L) {
  check_plain_value(L);
  push_constant_term(L)->is_filled = true;
  return 1;
}

static int graft_near(lua_State *L) {
  if (lua_type(L, 1) != LUA_TNUMBER) raise_expected(L, 1, "number");
  if (lua_type(L, 2) != LUA_TNUMBER || lua_tonumber(L, 2) < 0 || isnan(lua_tonumber(L, 2)))
    raise_expected(L, 2, "a tolerance of 0 or more");
  push_term(L, TERM_CONSTANT, 1, 0)->tolerance = lua_tonumber(L, 2);
  return 1;
}

static int graft_constant(lua_State *L) {
  if (lua_gettop(L) > 0 && lua_isnil(L, 1)) raise_expected(L, 1, "a value, a list or a tensor");
  if (lua_gettop(L) > 2) raise_error(L, "graft.constant takes no shape; give it a graft.tensor");
  lua_settop(L, 2);
  DType dtype = lua_isnil(L, 2) ? DT_INVALID : check_dtype(L, 2);
  bool is_nested = is_table(L, 1) && lua_rawgeti(L, 1, 1) == LUA_TTABLE;
  const Tensor *tensor = is_nested ? convert_to_tensor(L, 1, dtype) : test_tensor(L, 1);
  if (tensor && dtype && tensor->dtype != dtype)
    raise_error(L, "the tensor is %s, not %s; its :cast converts it", dtype_name(tensor->dtype),
                dtype_name(dtype));
  if (!tensor && !lua_isnil(L, 1) && !is_table(L, 1)) check_plain_value(L);
  push_constant_term(L);
  return 1;
}

// ---- Methods

static int apply_method(lua_State *L, TermKind kind) {
  const Term *subject = check_object(L, 1, &term_class);
  const Term *term = push_term(L, kind, 1, 2);
  if (subject->kind == TERM_REST) raise_error(L, "graft.rest cannot take %s", term_name(term));
  return 1;
}

static int term_as(lua_State *L) {
  check_name(L, 2);
  return apply_method(L, TERM_AS);
}

static int term_output(lua_State *L) {
  lua_Integer port = luaL_checkinteger(L, 2);
  if (port < 0 || port >= PORT_SPELLED)
    raise_error(L, "there is no output %lld; outputs count from 0", (long long)port);
  return apply_method(L, TERM_OUTPUT);
}

static int term_named(lua_State *L) {
  check_name(L, 2);
  return apply_method(L, TERM_NAMED);
}

static int term_on(lua_State *L) {
  check_str(L, 2);
  return apply_method(L, TERM_ON);
}

static int term_dtype(lua_State *L) {
  if (lua_gettop(L) > 2) raise_error(L, "several dtypes go in a list, as in :dtype { a, b }");
  size_t count = is_table(L, 2) ? check_list(L, 2, "a list of dtypes", NULL) : 0;
  if (count == 0) check_dtype(L, 2);
  for (size_t i = 1; i <= count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, 2, (lua_Integer)i);
    check_dtype(L, -1);
  }
  return apply_method(L, TERM_DTYPE);
}

static int term_shape(lua_State *L) {
  lua_settop(L, 2);
  check_shape(L, 2, &push_scratch(L)->arena);
  return apply_method(L, TERM_SHAPE);
}

static int term_where(lua_State *L) {
  if (!lua_isfunction(L, 2)) raise_expected(L, 2, "function");
  return apply_method(L, TERM_WHERE);
}

BINDINGS(patterns) {
  static const luaL_Reg functions[] = {
      {"any_of", graft_any_of},
      {"any_version", graft_any_version},
      {"capture", graft_capture},
      {"constant", graft_constant},
      {"filled", graft_filled},
      {"like", graft_like},
      {"near", graft_near},
      {"optional", graft_optional},
      {"rest", graft_rest},
      {"scalar", graft_scalar},
      {0},
  };
  static const luaL_Reg methods[] = {
      {"__call", give_inputs}, {"as", term_as},       {"output", term_output},
      {"named", term_named},   {"on", term_on},       {"dtype", term_dtype},
      {"shape", term_shape},   {"where", term_where}, {0},
  };
  static const luaL_Reg ops_methods[] = {{"__index", index_ops}, {0}};
  luaL_setfuncs(L, functions, 0);
  add_methods(L, &term_class, methods);
  add_methods(L, &ops_class, ops_methods);

  push_object(L, &ops_class, 1, 1);
  lua_newtable(L);
  lua_setiuservalue(L, -2, 1);
  lua_setfield(L, -2, "op");
  push_term(L, TERM_ANY_OP, 0, 0);
  lua_setfield(L, -2, "any_op");
  lua_pushliteral(L, "Identity");
  push_term(L, TERM_PLAIN_IDENTITY, lua_gettop(L), 0);
  lua_setfield(L, -3, "plain_identity");
  lua_pop(L, 1);
}
