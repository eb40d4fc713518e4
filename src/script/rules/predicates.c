// Calls the Lua functions that stand inside a pattern.
#include "script/rules/term.h"

// The stack of the two protected functions.
enum { PREDICATE = 1, SUBJECT };

static int call_with_value(lua_State *L) {
  push_value(L, *(const Value *)lua_touserdata(L, SUBJECT));
  lua_remove(L, SUBJECT);
  lua_call(L, 1, 1);
  return 1;
}

static int call_with_attr(lua_State *L) {
  push_attr(L, &push_scratch(L)->arena, *(const Attr *)lua_touserdata(L, SUBJECT));
  lua_pushvalue(L, PREDICATE);
  lua_insert(L, -2);
  lua_call(L, 1, 1);
  return 1;
}

static bool accepts(const Predicates *predicates, int test, lua_CFunction call, void *subject) {
  lua_State *L = predicates->L;
  lua_pushcfunction(L, call);
  lua_rawgeti(L, predicates->predicates, test);
  lua_pushlightuserdata(L, subject);
  if (!call_protected(L, 2, 1)) return false;
  bool is_accepted = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return is_accepted;
}

static bool accepts_value(void *data, int test, Value value) {
  return accepts(data, test, call_with_value, &value);
}

static bool accepts_attr(void *data, int test, Attr attr) {
  return accepts(data, test, call_with_attr, &attr);
}

PatternTests predicate_tests(Predicates *predicates) {
  return (PatternTests){predicates, accepts_value, accepts_attr};
}
