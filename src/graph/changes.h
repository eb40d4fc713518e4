// How much of a graph has changed, for a step's summary and for `graft diff`. Both go by name: a
// node that took the name of one that went is one changed node, and a renamed one is removed and
// added.
#pragma once

#include "graph/transaction.h"

typedef enum { CHANGE_ADDED, CHANGE_REMOVED, CHANGE_CHANGED, CHANGE_COUNT } Change;

typedef struct {
  // Neither pseudo nodes nor those of a function that was added or removed count as nodes.
  size_t nodes[CHANGE_COUNT], functions[CHANGE_COUNT];
  size_t moved_nodes; // Only their place in the file is new.
  bool has_others;    // Something outside the nodes changed, such as a signature.
} Changes;

// What an open transaction has changed so far.
Changes graph_changes(Graph *graph, Transaction transaction);
// As in "added".
const char *change_name(Change change);
