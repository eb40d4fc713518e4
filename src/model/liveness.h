// Which values of a model anyone can observe, through calls, branches and loops. Only data counts:
// a node that is merely waited for is not observed.
#pragma once

#include "graph/call_graph.h"

typedef struct {
  Graph *graph;
  const CallGraph *calls;
  Arena arena;
  NodeList variables; // Each variable that is read for a live value, in order of discovery.

  bool *is_live;       // By node id: it has a live output,
  bool **ports;        // and which, for a node whose outputs have separate sources.
  uint32_t *positions; // By the id of an argument.
  VEC(Value) pending;
} Liveness;

// Starts from the kept values, the conditions of branches and loops, and all effects but those on
// variables. Free it either way.
bool liveness_start(Liveness *liveness, Graph *graph, const CallGraph *calls);
// Makes the node's inputs live, with all that they come from.
bool liveness_observe(Liveness *liveness, Node *node);
void liveness_free(Liveness *liveness);
