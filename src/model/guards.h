// TensorFlow 1 puts each assertion in a branch of its own, the guard, whose Merge gives the
// condition back. Others wait for that Merge.
#pragma once

#include "graph/graph.h"

// Replaces each guard that does nothing on either side with its condition.
bool remove_empty_guards(Graph *graph);
