// Finds the background threads that race for a legacy random op.
//
// Nothing outside a pipeline can reach such an op's state, but all the iterators that run its
// function share it. A thread that works ahead therefore changes what the others draw, if one of
// them runs beside it, or starts after it was stopped early: `prefetch(...).take(...).repeat()`.
#pragma once

#include "analysis/call_graph.h"
#include "analysis/effects.h"

// By Node.id: the random op that the node would race for if it were asynchronous, or NULL. The
// table belongs to the arena.
const Node **races_find(Arena *arena, Effects *effects, const CallGraph *calls);
