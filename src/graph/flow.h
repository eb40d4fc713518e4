// TensorFlow 1 branches and loops, which are made of nodes rather than of functions.
#pragma once

#include "graph/graph.h"

typedef enum {
  FLOW_SWITCH = 1 << 0, // Starts branches: all but one of its outputs are dead.
  FLOW_ENTER = 1 << 1,  // Starts a loop's frame.
  FLOW_OTHER = 1 << 2,

  FLOW_START = FLOW_SWITCH | FLOW_ENTER,
  FLOW_ANY = FLOW_START | FLOW_OTHER,
} FlowRole;

// Whether the node has one of these roles. TensorFlow finds branches and loops by such nodes, and a
// control edge that moved across one could change its frame or its branch.
bool node_steers_flow(const Node *node, unsigned roles);
// Whether a live node, in any body, has.
bool graph_steers_flow(const Graph *graph, unsigned roles);
