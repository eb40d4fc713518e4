// Rules, and running a set of them until none applies.
#pragma once

#include "rewrite/template.h"

typedef enum { ACTION_REPLACE, ACTION_INSERT_AFTER, ACTION_REPORT } RuleAction;

// What a rule's functions make of a match.
typedef struct {
  Arena *arena;
  Template template; // At first the rule's own.
  Buffer *text;      // The message of a report, or the reason for a refusal if one is wanted.
  bool wants_reason;
} Reply;

typedef struct Rule {
  Str name, place; // Both end in a NUL. The place is as in "rules.lua:12".
  Query query;
  RuleAction action;
  Template template;
  Str message;
  bool is_exclusive, keeps_shapes;
  bool absorbs_effects; // The replacement does the work of the matched nodes with effects.
  bool is_verified;     // Each firing is compared with what it replaces.

  // Unless it is NULL, it is asked about each match, and may edit the graph. False refuses.
  bool (*consult)(const struct Rule *rule, const Matcher *match, Reply *reply);
  void *data;
} Rule;

typedef struct {
  size_t fired, verified;
  Str explanation, explanation_json; // See RuleResult.
} RuleOutcome;

// Tells a verification what a variable holds.
typedef struct {
  // For a variable or a node that reads it whole. False unless the model never changes it.
  bool (*read)(void *data, Arena *arena, const Node *node, Tensor *value);
  void *data;
} WeightSource;

// Runs inside a transaction. A rule gets its turn only when no earlier one applies anywhere.
// Unless `explanations` is NULL, those of the outcomes are made in it.
bool rules_run(Graph *graph, const Rule *rules, size_t count, WeightSource weights,
               Arena *explanations, RuleOutcome *outcomes);
// Says which rule the pending error is about, and at which node unless that is NULL.
bool rule_blame(Context *context, const Rule *rule, const Node *node);
