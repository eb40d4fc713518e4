// Which nodes name which functions, as of call_graph_build.
#pragma once

#include "graph/node.h"

typedef struct Site Site;

// One mention of a function by a node.
struct Site {
  Node *node;
  Body *callee;
  Site *next_of_callee, *next_in_body;
};

// Both arrays are indexed by Body.id.
typedef struct {
  Graph *graph;
  size_t body_count;
  Site **callers, **calls;
} CallGraph;

#define EACH_CALLER(site, call_graph, function)                                                    \
  for (const Site *site = (call_graph)->callers[(function)->id]; site; site = site->next_of_callee)
#define EACH_CALL(site, call_graph, body)                                                          \
  for (const Site *site = (call_graph)->calls[(body)->id]; site; site = site->next_in_body)

bool call_graph_build(Arena *arena, CallGraph *calls, Graph *graph);
// Appends every body, each after the functions that it names. Recursion makes that impossible, so
// at least one function of each cycle gets its `is_recursive` flag set, and counts as naming none.
bool call_graph_order(const CallGraph *calls, BodyList *order, bool *is_recursive);

// For a node that hands its inputs to its functions and gives their results, as a call, If, Case or
// While does: the input that becomes argument 0. Otherwise -1.
int node_first_argument(const Node *node);
// Whether it is a While, whose results are the arguments of the next round.
bool node_is_loop(const Node *node);
