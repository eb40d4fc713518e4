// What a GraphDef or a MetaGraph needs to be served from a folder.
#pragma once

#include "graph/graph.h"

// Tags it "serve" unless it has tags. Unless it has signatures, it gets serving_default, from its
// kept names or else the values that nothing uses, and the placeholders that those need.
bool graph_make_servable(Graph *graph);
