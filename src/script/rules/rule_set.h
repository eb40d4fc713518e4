// Rules as Lua objects, and running a set of them.
#pragma once

#include "rewrite/rule.h"
#include "script/bindings.h"

typedef struct {
  RuleAction action;
  bool is_exclusive, keeps_shapes, absorbs_effects, changes_values;
  bool is_standard;    // CI verifies these, so a run need not.
  size_t firing_count; // In all runs so far.
} RuleDefinition;

// A definition's user values.
enum { RULE_NAME = 1, RULE_PLACE, RULE_MATCH, RULE_WHERE, RULE_ACTION };

// A RuleSetRunner for rules that are RuleDefinitions.
void run_rule_set(lua_State *L, const RuleSetCall *call);
