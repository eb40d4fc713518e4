// graft.rule.
#include "script/engine.h"
#include "script/rules/rule_set.h"

enum { OPTIONS = 1, DEFINITION };

static const char *const action_names[] = {[ACTION_REPLACE] = "replace",
                                           [ACTION_INSERT_AFTER] = "insert_after",
                                           [ACTION_REPORT] = "report"};

static bool read_flag(lua_State *L, const char *name) {
  int type = raw_field(L, OPTIONS, name);
  if (type != LUA_TNIL && type != LUA_TBOOLEAN) raise_error(L, "`%s` must be true or false", name);
  bool is_set = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return is_set;
}

// Pushes the action's value.
static RuleAction read_action(lua_State *L) {
  RuleAction found = ACTION_REPLACE;
  int count = 0;
  for (RuleAction action = ACTION_REPLACE; action <= ACTION_REPORT; action++) {
    if (raw_field(L, OPTIONS, action_names[action])) {
      found = action;
      count++;
    }
    lua_pop(L, 1);
  }
  if (count != 1)
    raise_error(L, "a rule needs exactly one of `replace`, `insert_after` and `report`");
  int type = raw_field(L, OPTIONS, action_names[found]);
  if (found == ACTION_REPORT && type != LUA_TSTRING && type != LUA_TFUNCTION)
    raise_error(L, "`report` must be a message or a function, not a %s", type_name_at(L, -1));
  return found;
}

// Its upvalue is the name.
static int define_rule(lua_State *L) {
  static const char *const options[] = {
      "match",  "where", "replace",      "insert_after",    "report",         "exclusive",
      "params", "doc",   "keeps_shapes", "absorbs_effects", "changes_values", NULL};
  lua_settop(L, OPTIONS);
  if (check_list(L, OPTIONS, "a rule", options) > 0)
    raise_error(L, "a rule must name its parts, as in { match = ..., replace = ... }");
  RuleDefinition *definition = lua_newuserdatauv(L, sizeof *definition, RULE_ACTION);
  *definition = (RuleDefinition){.is_exclusive = read_flag(L, "exclusive"),
                                 .keeps_shapes = read_flag(L, "keeps_shapes"),
                                 .absorbs_effects = read_flag(L, "absorbs_effects"),
                                 .changes_values = read_flag(L, "changes_values"),
                                 .is_standard = caller_is_standard(L)};
  if (!raw_field(L, OPTIONS, "match")) raise_error(L, "a rule needs `match`");
  lua_setiuservalue(L, DEFINITION, RULE_MATCH);
  if (raw_field(L, OPTIONS, "where") && !lua_isfunction(L, -1))
    raise_error(L, "`where` must be a function, not a %s", type_name_at(L, -1));
  lua_setiuservalue(L, DEFINITION, RULE_WHERE);
  definition->action = read_action(L);
  lua_setiuservalue(L, DEFINITION, RULE_ACTION);

  char place[512];
  locate_caller(L, place, sizeof place);
  lua_pushstring(L, place[0] ? place : "?");
  lua_setiuservalue(L, DEFINITION, RULE_PLACE);
  lua_pushvalue(L, lua_upvalueindex(1));
  lua_setiuservalue(L, DEFINITION, RULE_NAME);
  push_rule_step(L, check_str(L, lua_upvalueindex(1)), OPTIONS, DEFINITION, run_rule_set);
  push_table(L, TABLE_DEFINED_RULES);
  if (script_of(L)->collects_rules) {
    lua_pushvalue(L, -2);
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
  }
  lua_pop(L, 1);
  return 1;
}

static int graft_rule(lua_State *L) {
  if (lua_type(L, 1) != LUA_TSTRING || lua_gettop(L) != 1)
    raise_error(L, "a rule is written as rule \"name\" { match = ..., replace = ... }");
  lua_pushcclosure(L, define_rule, 1);
  return 1;
}

BINDINGS(rules) {
  lua_pushcfunction(L, graft_rule);
  lua_setfield(L, -2, "rule");
}
