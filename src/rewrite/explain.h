// Tells where a rule fired, and where it came closest to matching and why it did not.
#pragma once

#include "base/json.h"
#include "rewrite/rule.h"

enum { LISTED_FIRINGS = 5, LISTED_MISSES = 3 };

// A node as it was called at the time.
typedef struct {
  Str function, node;
} Place;

// A zeroed one is empty.
typedef struct {
  Place firings[LISTED_FIRINGS];
  size_t firing_count;
  // For each node at which the pattern's shape matched and the rule had its say, by the bytes of
  // its id: why the rule did not fire there, or NULL if it did.
  Map verdicts;
} RuleLog;

Place place_of(const Node *node);
bool log_firing(RuleLog *log, Arena *arena, const Node *node, Place place);
bool log_refusal(RuleLog *log, Arena *arena, const Node *node, Str reason);
void log_free(RuleLog *log, Context *context);

// Fills in the outcome's explanations from the log and the graph as it is now.
bool log_explain(const RuleLog *log, Arena *arena, Graph *graph, Matcher *matcher,
                 RuleOutcome *outcome);
