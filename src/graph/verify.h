// Finds what is wrong with a node or a body. Transactions use it to hold a step to account for what
// it changed, and `graft check` for everything.
#pragma once

#include "graph/graph.h"

typedef enum {
  FAULT_DUPLICATE_NAME = 1 << 0,
  FAULT_MISSING_INPUT = 1 << 1, // No such node, or no such output of it.
  FAULT_INPUT_COUNT = 1 << 2,
  FAULT_INPUT_TYPE = 1 << 3,
  FAULT_INPUT_ORDER = 1 << 4,
  FAULT_MISSING_ATTR = 1 << 5,
  FAULT_UNKNOWN_ATTR = 1 << 6,
  FAULT_ATTR_VALUE = 1 << 7, // Of the wrong kind, or outside the op's constraints.
  FAULT_MISSING_FUNCTION = 1 << 8,
  FAULT_CALL = 1 << 9, // A call disagrees with its function's signature.
  FAULT_CYCLE = 1 << 10,
} Fault;

// `text` does not name the node itself.
typedef void (*FaultHandler)(void *data, const Node *node, Fault fault, const char *text);

// Returns the kinds of fault that the node has, and tells `handler`, unless it is NULL, of each.
// Results of functions can be verified too.
unsigned node_verify(const Node *node, FaultHandler handler, void *data);
// Tells of one cycle in each knot of them, TensorFlow 1 loops aside. False only on an error.
bool body_find_cycles(const Body *body, FaultHandler handler, void *data);

// Appends the body's live nodes with each after its inputs, staying close to the present order.
// A loop is opened at its NextIteration, and any other cycle at an arbitrary edge.
bool body_topological_order(const Body *body, NodeList *order);
