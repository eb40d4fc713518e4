// Values in a function or a TensorFlow 1 loop come about only when the whole of that is run.
#pragma once

#include "graph/call_graph.h"

// Lists the outermost calls that lead to the function. False if others may call it directly, or if
// there are too many.
bool list_outermost_calls(const CallGraph *calls, const Body *function, NodeList *entrances);
// An Exit that depends on the node, of the outermost loop around it. NULL when there is none.
Node *outermost_exit(Node *node);
