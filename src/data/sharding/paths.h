// Finds the nodes above each split by position, and what lies between them and it.
#pragma once

#include "data/sharding/plan.h"

enum {
  ABOVE_SPLIT = 1 << 0,
  ORDER_MATTERS = 1 << 1, // Another order would give other records.
  SELECTED = 1 << 2,      // Some positions are left out, as for a validation set.
  CACHED = 1 << 3,
  SHUFFLED = 1 << 4,
  UNPACKED = 1 << 5,    // The rows within an element may become elements.
  UNBATCHED = 1 << 6,   // Those rows do, and nothing sees them together before that.
  OPENED = 1 << 7,      // Its elements name files.
  LISTED = 1 << 8,      // It is a tensor from which a source's rows are computed.
  NOT_A_TABLE = 1 << 9, // Its constants are no records, or are part of a zip's.
  FILTERED = 1 << 10,   // A filter lies below.
  DECIDES = 1 << 11,    // Its values may decide which elements there are.
  ZIPPED = 1 << 12,
};

typedef struct {
  unsigned flags;
  const Stage *positional; // The nearest stage below that needs the order.
} Path;

// A table by position, which belongs to the pipeline. NULL on failure.
const Path *paths_find(const Plan *plan);
