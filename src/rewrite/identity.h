// Tells an Identity that only forwards its input from one that is there for a reason.
#pragma once

#include "graph/node.h"

// NULL for an Identity that can go without a trace. Otherwise why not, to follow the node's name,
// as in "moves its input to another device".
const char *identity_purpose(Arena *scratch, const Node *node);
