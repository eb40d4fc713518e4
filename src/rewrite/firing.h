// Carrying out one rule at one match.
#pragma once

#include "graph/buffers.h"
#include "rewrite/verify/verifier.h"

typedef enum {
  FIRING_REFUSED, // The graph is as it was.
  FIRING_REWROTE,
  FIRING_SETTLED, // It took effect but the node still matches, so once is enough.
} FiringResult;

// One serves for a whole run. Start with the first four members and the verifier's graph, and end
// with firing_free.
typedef struct {
  Graph *graph;
  Arena scratch;
  Buffer text; // After a refusal, its reason.
  bool wants_reason;

  const Rule *rule;
  const Matcher *match;
  bool refusal_is_surprising; // The rule's author would want to hear of it.
  uint32_t first_new;         // The id of the first node built for this match.
  size_t first_edit;
  bool was_verified;
  Verifier verifier;
  ValueList results, outputs;
  NodeList nodes;
  Overwritten overwritten; // Found for the first replacement.
  bool knows_overwritten;
} Firing;

FiringResult firing_apply(Firing *firing, const Rule *rule, const Matcher *match);
void firing_free(Firing *firing);

// Notes the reason if it is wanted. Returns false.
PRINTF_LIKE(2) bool firing_refuse(Firing *firing, const char *format, ...);
// The same for a reason that the rule's author could not foresee, and should hear of.
PRINTF_LIKE(2) bool firing_refuse_aloud(Firing *firing, const char *format, ...);

// Compares the pairs in the verifier's region, if the rule is one to verify. False when that fails.
bool firing_verify(Firing *firing);

// The two actions that edit, in replacement.c. Each uses Firing.results, and may refuse.

// `has_ties` is what inner_nodes_have_ties said; only then can it refuse after some edits.
bool firing_replace(Firing *firing, const Template *template, bool has_ties);
bool firing_insert_after(Firing *firing);
// Removes the node, which has no uses, and the inputs that this leaves disposable.
bool firing_remove_with_inputs(Firing *firing, Node *node);

// The matched nodes other than the roots, in inner.c.

// A root takes on so many control inputs of an inner node. More would add up along a chain.
enum { MOST_COPIED_CONTROLS = 8 };

// Refuses the match when a node outside it uses an inner node other than a constant.
bool inner_nodes_are_exclusive(Firing *firing);
// Once the replacement of the first `root_count` roots is built, gives them the control edges of
// the inner nodes that it leaves out. It may refuse after some edits, which are then to be undone.
bool inner_nodes_hand_over(Firing *firing, size_t root_count);
// Whether inner_nodes_hand_over could have anything to do.
bool inner_nodes_have_ties(const Matcher *match);
// Removes the inner nodes that are left unused.
bool inner_nodes_remove(Firing *firing);

// Buffers that something overwrites, in copies.c. Firing.outputs is about to replace `old`.

// Refuses the match if the replacement could see a write that the match does not.
bool copies_can_stay(Firing *firing, Value old);
// Puts a Snapshot in Firing.outputs where the replacement would share what the match copies.
bool copies_keep(Firing *firing, Value old);

// Refuses the match unless it can show that no root waits for another.
bool roots_are_independent(Firing *firing);
