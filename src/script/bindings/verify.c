// graft.verify.
#include "script/rules/soundness.h"
#include "script/step.h"

static void push_soundness(lua_State *L, const Soundness *result) {
  lua_newtable(L);
  set_text_field(L, "name", result->name);
  set_text_field(L, "place", result->place);
  set_text_field(L, "verdict", str_from(rule_verdict_name(result->verdict)));
  set_text_field(L, "remark", result->remark);
  set_text_field(L, "counterexample", result->listing);
  lua_pushinteger(L, (lua_Integer)result->graph_count);
  lua_setfield(L, -2, "graphs");
}

static int graft_verify(lua_State *L) {
  lua_settop(L, 1);
  Arena *arena = push_arena(L);
  push_as_runnable(L, 1);
  SoundnessList results = {0};
  test_rules_of(L, -1, arena, &results);
  lua_newtable(L);
  lua_Integer count = 0;
  for (const Soundness *result = results.first; result; result = result->next) {
    push_soundness(L, result);
    lua_rawseti(L, -2, ++count);
  }
  return 1;
}

BINDINGS(verify) {
  lua_pushcfunction(L, graft_verify);
  lua_setfield(L, -2, "verify");
}
