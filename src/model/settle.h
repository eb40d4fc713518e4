// One model, one answer. Steps edit the main graph and its signatures, which servers run. This
// brings everything else that a loader may read into line with them.
#pragma once

#include "graph/document.h"

// For the end of a run, and for a save. `kind` is what the graph will be written as. The
// signatures follow the edits, and tf.saved_model.load gets a new function for each whose part of
// the main graph has changed.
bool model_settle(Graph *graph, ContainerKind kind);
