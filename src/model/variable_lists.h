// Python finds the variables of a model that has no object graph in two collections.
#pragma once

#include "format/tree.h"
#include "model/restore.h"

// Makes them from the restored resource variables, unless `meta` has them. Call it before the
// object graph goes, since only that says which variables are trainable.
bool add_variable_lists(Graph *graph, Tree *meta, const Restored *restored);
