// Removing the nodes and functions that nothing needs.
#pragma once

#include "graph/node.h"

// Sets `mark` in marks[id] of the pending nodes and of all that they depend on, and empties the
// list.
bool mark_ancestors(Context *context, NodeList *pending, uint8_t *marks, uint8_t mark);

// Leaves in the main graph what the kept names depend on.
bool sweep_main_graph(Graph *graph);
// Removes the nodes of functions that neither a result nor a node with effects depends on, and then
// the functions that nothing leads to. With `keeps_companions`, a function leads to its gradient
// and to its versions for other devices.
bool sweep_functions(Graph *graph, bool keeps_companions);
// Grappler picks among the functions that have the same one. Empty when it has none.
Str function_interface(const Body *function);
