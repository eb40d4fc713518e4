// Comparing a graph with what it was before any edit.
#pragma once

#include "graph/graph.h"

// Starts as `AsLoaded loaded = {.edited = graph}`, and costs nothing until it is asked for.
typedef struct {
  const Graph *edited;
  Graph *graph;
} AsLoaded;

// The graph, read again from its file's bytes. Its nodes have the same ids. NULL on failure.
Graph *as_loaded(AsLoaded *loaded);
void as_loaded_free(AsLoaded *loaded);

// Whether the two have the same op and attributes, internal ones aside. They may be of different
// graphs.
bool nodes_compute_alike(const Node *a, const Node *b);
// Whether each loaded node that is left computes what it did, from the same inputs. Names, devices
// and the order of nodes may have changed.
bool loaded_nodes_compute_the_same(AsLoaded *loaded);
