// No output depends on the node that fills a variable or a table, but none can do without it.
#pragma once

#include "graph/node.h"

// Whether it makes a variable, a table or the like, which holds state from one run to the next.
bool node_holds_state(const Node *node);

// Whether it gives a variable, its first input, a whole new value.
bool node_sets_variable(const Node *node);

// `marks` is true, by id, for the nodes of the main graph that stay. Marks what fills the state
// among them, unless the saver does or it is in `restored`. A NoOp that runs such nodes together
// stays too, and stops waiting for those that go.
bool mark_initializers(Graph *graph, const NodeList *restored, uint8_t *marks);
// Appends the nodes that fill this state, and any further state that they read but the saver
// leaves.
bool initializers_of_state(Graph *graph, const NodeList *state, NodeList *initializers);
