// Giving the main graph new inputs and new names for its ends. Neither heeds the MetaGraph's hold
// on a name, so open that first, and store it afterwards.
#pragma once

#include "graph/node.h"

// The value "name" or "name:1" of the main graph. No value, with an error, when there is none.
Value find_main_value(const Graph *graph, Str spelling, const char *role);
// Puts a placeholder of this shape in the value's place, unless it is one. The placeholder takes
// the name of a node that has no other output.
Node *cut_at(Graph *graph, Value value, Shape shape);
