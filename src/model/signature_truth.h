// Keeping a model's signatures true to its edited main graph.
#pragma once

#include "graph/as_loaded.h"

// An input whose placeholder was replaced moves to the one placeholder behind the replacement, or
// goes if there is none. Types and shapes that no longer hold are corrected. Fails when an edit has
// left a signature that cannot run.
bool signatures_follow_edits(Graph *graph, AsLoaded *loaded);
// Whether the edits have left every computation as it was, and each signature's outputs among them.
bool model_computes_the_same(Graph *graph, AsLoaded *loaded);
