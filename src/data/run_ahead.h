// What could go wrong if a dataset op worked ahead of its consumer, in a background thread.
//
// Nothing outside a pipeline can reach a legacy random op's state, but all the iterators of its
// stage share it. A thread that works ahead therefore changes what the others draw, if one
// of them runs beside it, or starts after it was stopped early: `prefetch().take().repeat()`.
// The same goes for the seeds of a shuffle, which are drawn each time that it starts.
#pragma once

#include "graph/effects.h"

// The first two run for the stage's elements, in its own function or further upstream.
typedef struct {
  const Node *race;    // A random op or a shuffle that another iterator would draw from meanwhile.
  const Node *state;   // An op that uses a variable or other state that can change.
  const Node *ignorer; // An ignore_errors that gets its elements, in the end.
  const Node *indexer; // A global shuffle that asks for them by their index.
  const Node *shuffle; // The stage or one upstream that reseeds, if the stage may start twice.
  unsigned flags;      // For the search.
} RunAhead;

// A table by Node.id, which belongs to the arena. NULL after an error.
const RunAhead *run_ahead_study(Arena *arena, Effects *effects);
