// A graph under the census's port model, laid out for walking in both directions.
#pragma once

#include "reports/census/census.h"

// One end of an edge.
typedef struct {
  uint32_t other; // The node at the far end.
  int32_t output, input;
  uint32_t bundle; // The position in Network.bundles of the sources that the edge brings along.
  bool is_input;
} Tie;

// A subgraph that holds an edge with this bundle has too many nodes.
#define BUNDLE_TOO_LARGE UINT32_MAX

typedef struct {
  // By node id: where its ties start. They end where the next node's do, and are in order of
  // `other`.
  size_t *first_tie;
  Tie *ties;
  // Each bundle is a count and then that many node ids. The one at position 0 is empty.
  VEC(uint32_t) bundles;
} Network;

// For subgraphs of `size` nodes. Either way, release it with network_free.
bool network_build(Network *network, Graph *graph, size_t size);
void network_free(Context *context, Network *network);
