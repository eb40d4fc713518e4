// Telling a model's weights from its state. A variable is state when an output depends on a write
// to it, as in a model that streams, or when an op that needs a real variable takes it.
#pragma once

#include "model/restore.h"

// By node id, for each of `variables`: the node that makes it state, or NULL for a weight. All that
// the outputs do not need must be gone. NULL on failure.
const Node **find_state(Arena *arena, Graph *graph, const NodeList *variables,
                        const Restored *restored);
// Says why the variable is state, to follow "cannot be frozen:". No data on failure.
Str state_reason(Arena *arena, const Node *cause);
