// Tests one rule without a model, on examples that fit its pattern. This is sampling, not proof.
#pragma once

#include "graph/document.h"
#include "rewrite/examples/example.h"
#include "rewrite/verify/trial.h"

typedef struct {
  const Query *query;
  Graph *workbench; // An empty graph, which is left as it was.
  // Runs the rule on the workbench, unverified. Returns whether it changed anything.
  bool (*run)(void *data);
  void *data;
} RuleUnderTest;

typedef enum { RULE_HOLDS, RULE_FAILS, RULE_UNTESTED } RuleVerdict;

// All that it points to lives in the arena.
typedef struct Soundness {
  struct Soundness *next;
  Str name, place;
  RuleVerdict verdict;
  size_t graph_count; // Those on which it fired and was compared.
  Str remark;         // Why it is untested, how it fails, or how far it holds. It may be empty.

  // The smallest counterexample that was found.
  Str listing; // Lines for people.
  Str graph_def, output;
  size_t input_count;
  Str *input_names;
  Tensor *inputs;
} Soundness;

// An empty GraphDef with a version, since in one without, a scalar's shape stands for an unknown
// one.
Document *example_document_new(Context *context, OpRegistry *registry);
// Fills in all but the name and the place.
bool rule_test(Arena *arena, Soundness *soundness, const RuleUnderTest *rule);
const char *rule_verdict_name(RuleVerdict verdict);
