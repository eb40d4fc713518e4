// Makes the handles and references of variables carry the variables' values instead, through calls,
// branches and loops, and turns the ops that read through them into ops on those values.
#pragma once

#include "graph/node.h"

// Declines when anything may write to one of the variables, but drops the assignments to those
// whose names match one of the globs. The caller then replaces each variable with its value, before
// the transaction ends.
bool pass_values_for_handles(Graph *graph, const NodeList *variables, const Str *globs,
                             size_t glob_count);
