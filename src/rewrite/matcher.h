// Matches a query at a node, backtracking over alternatives and the inputs of commutative ops.
#pragma once

#include "graph/node.h"
#include "rewrite/pattern.h"

typedef struct {
  bool is_bound;
  Value value;       // For a node, its output 0. For a rest, an output of the node that has them.
  const Pattern *op; // The pattern that a rest is a part of.
  Attr attr;
} Binding;

enum { NO_PARENT = -1 };

// A root, or a node that an op or a constant of the pattern stands for.
typedef struct {
  Node *node;
  int parent; // Its consumer's position in Matcher.nodes, which is an earlier one.
} MatchedNode;

typedef enum {
  MISS_NONE,
  MISS_OP,
  MISS_PORT,
  MISS_FED,
  MISS_INPUT_COUNT,
  MISS_CONDITION,
  MISS_REST,
  MISS_ROOT,
  MISS_GAVE_UP,
} MissKind;

// Where the attempt that came closest stopped.
typedef struct {
  MissKind kind;
  size_t progress;
  const Pattern *pattern;
  const Condition *condition;
  Value value;
  Binding bound; // What the condition's capture stood for already.
} Miss;

// An edge, in a form that can be checked after edits.
typedef struct {
  const Node *consumer;
  uint32_t index;
} Bookmark;

typedef struct Matcher Matcher;

// Hears of each way in which the query matches, until it returns true or records an error.
typedef bool (*MatchHandler)(Matcher *match, void *data);

struct Matcher {
  const Query *query;
  Arena *scratch; // Emptied by each attempt.
  Miss *miss;     // Unless it is NULL, each attempt fills it in.
  bool gave_up;   // The last attempt ran out of steps.

  // The match, while a handler runs.
  Binding *bindings; // One for each capture.
  Value *roots;      // With PORT_UNSPECIFIED where the pattern selects no output.
  MatchedNode *nodes;
  size_t node_count;

  uint32_t *positions; // For each pattern, the input of its consumer that it stands for.
  int *trail;          // The captures in the order they were bound.
  size_t trail_count;
  Bookmark *bookmarks; // For each root, where the search for it goes on.
  size_t steps, step_limit, widest;
  MatchHandler handler; // NULL while it only probes.
  void *handler_data;
};

bool matcher_init(Matcher *matcher, Arena *arena, Arena *scratch, const Query *query);
// Whether the handler took a match whose first root is `node`.
bool matcher_run(Matcher *matcher, Node *node, MatchHandler handler, void *data);
// Whether matcher_run could succeed. It runs no test of the host's, and tries only the first root.
bool matcher_probe(Matcher *matcher, Node *node);

// The inputs that a rest stands for, one a call, and then no value. Start `position` at 0.
Value match_next_of_rest(const Matcher *matcher, const Binding *rest, size_t *position);
// The first place of the node in Matcher.nodes; NO_PARENT when it has none.
int match_find_node(const Matcher *match, const Node *node);

// Checks a condition, and binds its capture if it has one that is free.
bool condition_holds(Matcher *matcher, const Condition *condition, Value value);
// A sentence without its full stop, which names the node at which matching stopped.
void miss_print(Buffer *out, const Matcher *matcher, const Miss *miss);
