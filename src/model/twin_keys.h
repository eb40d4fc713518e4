// Keras 3 exports each weight twice. The main graph restores the variable that it serves with from
// one key of the checkpoint, and Python from another, so the two must change and stay together.
#pragma once

#include "model/restore.h"

// Maps the main graph's key to Python's, a Str in the arena, where they differ.
bool find_twin_keys(Arena *arena, Map *twins, Graph *graph, const Restored *restored);
