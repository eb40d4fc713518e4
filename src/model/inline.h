// Putting a function's nodes in the place of a call.
#pragma once

#include "graph/node.h"

// `has_state` says, by Body.id, whether the call of a function that will be inlined is worth
// waiting for; it is true for any other function.
bool inline_call(Graph *graph, Node *call, const bool *has_state);
// Whether the order in which the node runs can matter to others.
bool node_is_worth_waiting_for(const Node *node, const bool *has_state);
