// The loaders of a SavedModel restore its variables and then run one op. A graph that was not a
// SavedModel has no such op, so nothing would fill its tables and local variables.
#pragma once

#include "graph/graph.h"

// Gives the model an op that fills the state that its signatures need, unless it has one. Fails for
// state that no loader could fill.
bool graph_add_startup(Graph *graph);
