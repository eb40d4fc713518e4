// Which functions the nodes of a graph name, at one moment.
#pragma once

#include "graph/node.h"

typedef struct CallSite CallSite;

// One mention of a function by a node.
struct CallSite {
  Node *node;
  Body *callee;
  CallSite *next_of_callee, *next_in_body;
};

typedef struct {
  CallSite *callers, *calls;
  uint32_t use_count;
  bool cuts_recursion; // Each cycle of calls has such a function.
} CallFacts;

typedef struct {
  Arena arena;
  BodyList callees_first; // Every body. Recursion is cut at an arbitrary call.
  CallFacts *bodies;      // By Body.id.
  size_t body_count;
} CallGraph;

// Free it either way.
bool call_graph_make(CallGraph *calls, Graph *graph);
void call_graph_free(CallGraph *calls);

// How many times nodes name the function; 0 for one that was added since.
static inline uint32_t call_graph_uses(const CallGraph *calls, const Body *function) {
  return function->id < calls->body_count ? calls->bodies[function->id].use_count : 0;
}

// Both are only for the bodies that were there when it was made.
#define EACH_CALLER(site, graph, function)                                                         \
  for (const CallSite *site = (graph)->bodies[(function)->id].callers; site;                       \
       site = site->next_of_callee)
#define EACH_CALL(site, graph, body)                                                               \
  for (const CallSite *site = (graph)->bodies[(body)->id].calls; site; site = site->next_in_body)

// For a node that hands its inputs to its functions and gives their results, as a call, If, Case or
// While does: the input that becomes argument 0. Otherwise -1.
int node_first_argument(const Node *node);
// Whether it is a While, whose results are the arguments of the next round.
bool node_is_loop(const Node *node);
