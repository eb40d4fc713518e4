// A TensorFlow 1 MetaGraph describes each branch and loop in a collection, from which Python builds
// their gradients. The description names every node inside, and so keeps them all.
#pragma once

#include "graph/graph.h"

// Lets go of the nodes that are marked, by id, and drops the branches and loops that go with them.
// Returns what flow_contexts_close needs; it has no data when none of the nodes is described.
Str flow_contexts_open(Arena *arena, Graph *graph, const bool *is_leaving);
// After the edits: a node that has taken the name of one that left belongs where that one did.
bool flow_contexts_close(Graph *graph, Str opened);
