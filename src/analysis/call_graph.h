// Which functions the nodes of a graph name, at one moment.
#pragma once

#include "graph/node.h"

typedef struct {
  Context *context;
  BodyList callees_first;   // Every body. Recursion is cut at an arbitrary call.
  VEC(uint32_t) use_counts; // By Body.id.
} CallGraph;

// Free it either way.
bool call_graph_make(CallGraph *calls, Graph *graph);
void call_graph_free(CallGraph *calls);

// How many times nodes name the function; 0 for one that was added since.
static inline uint32_t call_graph_uses(const CallGraph *calls, const Body *function) {
  return function->id < calls->use_counts.count ? calls->use_counts.items[function->id] : 0;
}
