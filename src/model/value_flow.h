// Following values, such as the handles of variables, to where they are used: through the nodes
// that only pass them on, and into and out of calls, branches and loops.
#pragma once

#include "graph/call_graph.h"

// The sources whose values pass through one node, by input and by output.
typedef struct {
  const Node **inputs, **outputs;
  size_t output_count;
  bool is_pending;
} Passage;

// A node that does more with a value than pass it on.
typedef struct {
  Node *user;
  uint32_t input;
  const Node *source;
  // The user is a call that has some other value where another call of its function has this one.
  bool is_mixed;
} Arrival;

typedef struct {
  Graph *graph;
  Arena arena;
  CallGraph calls;
  NodeList reached; // Those that have a passage.
  VEC(Arrival) arrivals;

  Passage **passages;         // By node id,
  uint32_t *positions;        // as are these,
  const Node **leaders;       // and these.
  Body **next_implementation; // By Body.id: a ring of the functions with one interface.
  NodeList pending;
} ValueFlow;

// Follows output 0 of each source. A reference is followed only where it stays one. Free it either
// way.
bool value_flow_trace(ValueFlow *flow, Graph *graph, const NodeList *sources);
void value_flow_free(ValueFlow *flow);

// NULL when no source arrives there.
const Node *flow_at_input(const ValueFlow *flow, const Node *node, size_t index);
const Node *flow_at_output(const ValueFlow *flow, const Node *node, size_t port);

// Sources that pass through one port of a function cannot be told apart, and form a group. A
// passage or an arrival names any one of them. This gives the same member for each.
const Node *flow_group(const ValueFlow *flow, const Node *source);
void flow_join_groups(ValueFlow *flow, const Node *a, const Node *b);
