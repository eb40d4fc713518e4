// Finds the dataset that a graph stands for.
#pragma once

#include "graph/node.h"

// Whether its op or its type says that it is a dataset, or does not rule that out.
bool value_may_be_dataset(Value value);
// The dataset that a _Retval returns; or else the one that was asked to be kept; or else the one
// that no other takes. Fails unless there is exactly one.
Value pipeline_find_end(Graph *graph);
// Records that the graph is no pipeline. Returns false.
bool fail_not_a_pipeline(Context *context);
// Fails in that way unless some body has a dataset op.
bool graph_check_has_datasets(Graph *graph);
