// What a SavedModel says about itself beside its graph, for Keras and for TensorFlow Serving.
#pragma once

#include "graph/graph.h"
#include "io/folder.h"

// Takes those that edits have made untrue out of the MetaGraph, appends such files of the model's
// folder, and says what goes.
bool drop_outdated_descriptions(Graph *graph, Names *files);
