// Removing the nodes and functions that nothing needs.
#pragma once

#include "graph/node.h"

// Sets `mark` in marks[id] of the pending nodes and of all that they depend on, and empties the
// list.
bool mark_ancestors(Context *context, NodeList *pending, uint8_t *marks, uint8_t mark);

// Leaves in the main graph what the kept names depend on, and what fills the state among that.
bool sweep_main_graph(Graph *graph);
// The same, but the state in `restored` needs nothing to fill it.
bool sweep_main_graph_around(Graph *graph, const NodeList *restored);
// Removes the nodes of functions that neither a result nor a node with effects depends on, and then
// the functions that nothing leads to. A function leads to its versions for other devices and, with
// `keeps_gradients`, to its gradient.
bool sweep_functions(Graph *graph, bool keeps_gradients);
// Grappler picks among the functions that have the same one. Empty when it has none.
Str function_interface(const Body *function);
// By Body.id, the next in a ring of the functions with one interface, or NULL. NULL on failure.
// Without `with_gradients`, the forward and backward functions form rings of their own.
Body **link_implementations(Arena *arena, const Graph *graph, bool with_gradients);
