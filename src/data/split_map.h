// Splits a parallel map in two: a serial map that draws the random numbers, and the parallel rest.
//
//   MapSplitter splitter = {.effects = &effects};
//   map_splitter_split(&splitter, stage);
//   map_splitter_close(&splitter);
#pragma once

#include "graph/effects.h"

typedef struct {
  Effects *effects;
  VEC(struct SplitFunction) functions; // By Body.id, so that a shared function is split once.
  VEC(bool) has_state;                 // By Body.id.
  size_t inlined_node_count;
  BodyList replaced;
} MapSplitter;

// False, with no edit and no error, for a stage that cannot be split.
bool map_splitter_split(MapSplitter *splitter, Node *stage);
// Removes the functions that have been replaced.
void map_splitter_close(MapSplitter *splitter);
