// Which rule to try next, and where. Each node waits for the first rule that seems to match at it,
// and the earliest rule with a waiting node goes first, taking its newest.
#pragma once

#include "rewrite/rule_index.h"

enum { MAX_RULES = UINT16_MAX - 1 };

typedef struct {
  uint16_t awaited_rule; // Counts from 1; 0 while it waits for none.
  uint16_t lineage : 14; // For the driver: see its rewrite budget.
  uint16_t is_marked : 1, is_put_off : 1;
} NodeState;

// A set of nodes, by their ids.
typedef VEC(uint64_t) NodeSet;

typedef struct {
  Matcher matcher;
  NodeList waiting;
  NodeSet settled; // The rule is not to fire there again.
  // Where the pattern's shape matched but the rule did not fire. That may hang on anything in the
  // graph, so these are tried again whenever all else is done and something has changed.
  NodeList refused;
  NodeSet is_refused;
  size_t edits_at_refusal;
} RuleWork;

typedef struct {
  Graph *graph;
  Arena arena, scratch;
  RuleIndex index;
  RuleWork *rules;
  size_t first_busy; // No earlier rule has a waiting node.
  size_t reach;      // How many edges from a root an edit can matter.
  size_t edit_count; // Of the times that the graph changed.
  bool has_refusals;
  VEC(NodeState) states;
  NodeList changed, put_off;
} Worklist;

// Queues every node of the graph. Call worklist_free even when it fails.
bool worklist_init(Worklist *worklist, Graph *graph, const Rule *rules, size_t count);
void worklist_free(Worklist *worklist);

// NULL when all is done, and after an error.
Node *worklist_next(Worklist *worklist, size_t *rule);
// Offers a node to the rules after the one that left it in place.
bool worklist_pass_on(Worklist *worklist, size_t rule, Node *node);
bool worklist_note_refusal(Worklist *worklist, size_t rule, Node *node);
// Queues the nodes at which the graph's edits from `first_edit` on may have made a match.
bool worklist_note_edits(Worklist *worklist, size_t first_edit);
// Makes room in `states` for every node.
bool worklist_cover_nodes(Worklist *worklist);

static inline bool set_has_node(const NodeSet *set, const Node *node) {
  return node->id / 64 < set->count && set->items[node->id / 64] >> node->id % 64 & 1;
}

bool set_add_node(NodeSet *set, const Node *node);
