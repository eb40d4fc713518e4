// Finds the end of a function that can work on batches.
#pragma once

#include "data/vectorize/forms.h"
#include "graph/effects.h"

typedef struct {
  bool stays;       // It has to run for each element.
  bool is_batched;  // Its values differ between the elements, or may.
  BatchedForm form; // Of a batched node that does not stay.
} Placement;

typedef struct {
  Effects *effects;
  unsigned obstacles;     // The effects that make a node stay.
  int64_t most_per_value; // So do larger values than this, in elements.
  const Body *function;
  size_t element_size;
  uint32_t first_id; // No node of the function is older.

  // partition_find fills in the rest.
  NodeList order;
  Placement *placements;
  size_t staying_count;
  bool saves_work; // Some batched node computes something.
  bool may_fail;   // Some node that does not stay may raise an error.
} Partition;

// False after an error. Its tables belong to the arena.
bool partition_find(Partition *partition, Arena *arena);

static inline Placement *placement_of(const Partition *partition, const Node *node) {
  return &partition->placements[node->id - partition->first_id];
}

// Whether the whole function can take batches of its arguments.
bool partition_is_whole(const Partition *partition);
