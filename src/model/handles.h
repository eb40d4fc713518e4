// Makes the handles and references of variables carry the variables' values instead, through calls,
// branches and loops, and turns the ops that read through them into ops on those values.
#pragma once

#include "graph/node.h"

// For variables that find_state has let pass. The writes to them are dropped. The caller then
// replaces each variable with its value, before the transaction ends.
bool pass_values_for_handles(Graph *graph, const NodeList *variables);
// Whether it is one of the ops that read through a handle which this can rewrite.
bool node_can_read_a_value_instead(const Node *node);
