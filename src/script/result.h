// What a run did, as a tree with an entry for each step that ran. Every Str here ends in a NUL.
#pragma once

#include "graph/changes.h"

typedef enum {
  STEP_PASS,     // In C.
  STEP_FUNCTION, // In Lua.
  STEP_RULE,     // Never in a result: a rule runs as part of a set.
  STEP_RULES,
  STEP_SEQUENCE,
  STEP_FIXPOINT,
  STEP_FIRST_OF,
} StepKind;

typedef struct {
  Str name;
  size_t fired, verified;
  bool is_verified; // Its firings were to be, though some may not have been.
  // Only when the run explains: where the rule fired and its closest misses, as lines for people
  // (each ended by a newline, not indented) and as a JSON object.
  Str explanation, explanation_json;
} RuleResult;

typedef struct StepResult StepResult;

struct StepResult {
  Str name;
  StepKind kind;
  size_t graph_index; // In Document.graphs.
  Status status;      // STATUS_DECLINED with a later sibling is a fallback that was taken.
  Str reason;         // Why it declined or failed.
  Changes changes;    // Those of the steps inside it included. Zero when it was undone.
  double seconds;
  RuleResult *rules;
  size_t rule_count;

  // The steps that it held or ran through graph:run. Past a thousand they are only counted.
  StepResult *first_child, *next;
  size_t omitted_children;
};
