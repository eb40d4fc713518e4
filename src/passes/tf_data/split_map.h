// Splits a parallel map in two: a serial map that draws the random numbers, and the parallel rest.
#pragma once

#include "analysis/call_graph.h"
#include "analysis/effects.h"

// Stages that share a function share its random ops' state. To keep it so, either all of them are
// split, into the same halves, or none is.
typedef struct {
  Effects *effects;
  const CallGraph *calls;
  struct SplitFunction *functions; // By Body.id.
  BodyList replaced;
} MapSplitter;

// Close it either way, which removes the functions that have been replaced.
bool map_splitter_open(MapSplitter *splitter, Effects *effects, const CallGraph *calls);
void map_splitter_close(MapSplitter *splitter);
// Every stage must be counted before any is split.
void map_splitter_count(MapSplitter *splitter, const Node *stage);
// False, with no edit and no error, for a stage that cannot be split.
bool map_splitter_split(MapSplitter *splitter, Node *stage);
