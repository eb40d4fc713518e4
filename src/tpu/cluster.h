// The nodes that TensorFlow marks to run on every replica of a TPU, and their padding maps.
#pragma once

#include "graph/node.h"

#define CLUSTER_ATTR "_tpu_replicate"
// What tpu_outline leaves on a call.
#define CALL_CLUSTER_ATTR "_outlined_cluster"
#define CALL_REPLICA_ATTR "_replica"
#define CALL_REPLICA_COUNT_ATTR "_num_replicas"
#define CALL_PADDING_ATTR "_padding_map"
#define CALL_INDICES_ATTR "_replicated_input_indices"

enum { NO_INPUT_INDEX = -1 };

typedef struct {
  Str name;
  Body *body;
  Node *metadata;    // Its TPUReplicateMetadata, if it has one.
  NodeList nodes;    // Without that, and without the replicated inputs and outputs around them.
  NodeList statuses; // Its TPUCompilationResult nodes.
} Cluster;

typedef VEC(Cluster) ClusterList;

// In the order of the graph. Free the list whatever it returns.
bool find_clusters(Graph *graph, ClusterList *clusters);
void free_clusters(Context *context, ClusterList *clusters);

static inline bool is_replicated_input(const Node *node) {
  return node_is(node, "TPUReplicatedInput");
}

// Finds the positions of some values by their replicated input indices. A zeroed one is empty.
typedef struct {
  Map positions;
} InputIndex;

// Ignores NO_INPUT_INDEX. Fails, on behalf of `owner`, for a lower index or one that is taken.
bool input_index_add(Arena *arena, InputIndex *inputs, const Node *owner, int64_t index,
                     size_t position);

// One padded dimension, with positions in place of replicated input indices.
typedef struct {
  size_t value, size;
  int32_t dimension;
  size_t entry; // Its place in the padding map.
} Padding;

typedef VEC(Padding) PaddingList;

// Decodes `owner`'s list of PaddingMap messages, in order of value and then of entry. Skips those
// of unused inputs, with a warning when it is the size that is unused.
bool read_paddings(PaddingList *paddings, const Node *owner, Attr padding_map,
                   const InputIndex *inputs);
// How many from `first` on pad the same value.
size_t padding_run(const PaddingList *paddings, size_t first);
