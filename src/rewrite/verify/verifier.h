// Checks that each firing of a rule computes what it replaces, while both are still in the graph.
#pragma once

#include "rewrite/rule.h"
#include "rewrite/verify/region.h"

// One serves for a whole run of rules. Start it with `graph` and `weights`, and end it with
// verifier_free.
typedef struct {
  Graph *graph;
  WeightSource weights;
  Region region; // The caller lists its pairs.
  Buffer key;
  Arena arena, scratch;
  Map outcomes;                        // From a key to what was found.
  MapEntry latest, latest_with_shapes; // Of `outcomes`. Most firings are like the one before.
  Map remarks;                         // From a rule's address to what its note will say.
  double work;
  size_t search_count;
} Verifier;

// After many different firings of one run, each gets fewer samples.
static inline bool verifier_is_brief(const Verifier *verifier) {
  enum { THOROUGH_SEARCHES = 256 };
  return verifier->search_count > THOROUGH_SEARCHES;
}

// Whether the firing counts as verified. When it is refuted, this fails with a counterexample.
bool verifier_check(Verifier *verifier, const Rule *rule, FiringStart start);
// Gives the rule's one note, if it has anything to say of these firings.
void verifier_remark(Verifier *verifier, const Rule *rule, const RuleOutcome *outcome);
void verifier_free(Verifier *verifier);
