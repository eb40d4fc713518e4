// Making an inner value an output of a signature.
#pragma once

#include "graph/node.h"

// The value may lie in the main graph, or in a function that the signature calls once, however
// deep.
bool graph_expose(Graph *graph, Value value, Str signature, Str key);
