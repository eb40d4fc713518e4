// The canonical form of a small graph: bytes that are equal for two graphs exactly when the graphs
// are the same but for the numbering of their nodes.
#pragma once

#include "reports/census/census.h"

typedef struct {
  const uint32_t *ops; // One for each node.
  const Link *links;
  size_t node_count, link_count;
} Subgraph;

// The form lies in `scratch`, and has no data on failure. It adds its steps to census->work, and
// gives up, without an error, once that is past the limit.
Str canonical_form(Arena *scratch, Census *census, Subgraph subgraph);
