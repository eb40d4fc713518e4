// What the three sharding passes have in common: their parameters, and their edits.
#pragma once

#include "data/sharding/pipeline.h"
#include "rewrite/pass.h"

// The first parameters of each pass.
enum { SHARD_NUM_WORKERS, SHARD_INDEX, SHARD_NUM_REPLICAS, SHARD_SEED, SHARD_PARAM_COUNT };

// clang-format off
#define SHARD_PARAMS                                                                               \
  {.name = "num_workers", .type = PARAM_INTEGER, AT_LEAST(1),                                      \
   .doc = "How many workers share the pipeline."},                                                 \
  {.name = "index", .type = PARAM_INTEGER, AT_LEAST(0), .below = "num_workers",                    \
   .doc = "Which worker this is, from 0."},                                                        \
  {.name = "num_replicas", .type = PARAM_INTEGER, AT_LEAST(0), .default_text = "1",                \
   .doc = "How many replicas a final rebatch divides each batch among, when sharding by data."},   \
  {.name = "seed", .type = PARAM_INTEGER, .default_text = "1",                                     \
   .doc = "Seeds the unseeded shuffles that the workers must agree on. Give each the same."}
// clang-format on

// One run of a sharding pass.
typedef struct {
  Pipeline pipeline;
  Graph *graph;
  const Param *params;
  int64_t worker_count, index;
  NodeList shards; // The nodes that choose this worker's part.
  NodeList roots;  // The nodes whose output those choose from.
  NodeList pinned;
} Sharding;

// Finds the pipeline, and calls `shard`.
bool sharding_run(Graph *graph, const Param *params, bool (*shard)(Sharding *sharding));
// Records that `shard` chooses among what `root` gives.
void sharding_record(Sharding *sharding, Node *shard, Node *root);
// Puts in a ShardDataset that takes the elements from position `first` on, and records it.
Node *sharding_insert(Sharding *sharding, Place place, int64_t first, bool require_non_empty);
// Makes the workers agree on the order of what the recorded shards choose from.
bool sharding_settle_order(Sharding *sharding);
// Warns of a hint that is left in the pipeline, since TensorFlow refuses to run one.
void sharding_warn_of_hints(Sharding *sharding);
