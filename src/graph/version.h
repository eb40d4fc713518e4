// Which TensorFlow wrote a graph.
#pragma once

#include "graph/graph.h"

// The GraphDef version of its producer; 0 when it does not say. Takes time in proportion to the
// number of nodes.
int64_t graph_def_version(const Graph *graph);
