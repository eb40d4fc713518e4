// What the sharding passes have in common: their parameters, and the state of a run.
#pragma once

#include "data/sharding/plan.h"
#include "rewrite/pass.h"

// The first parameters of each pass.
enum {
  SHARD_NUM_WORKERS,
  SHARD_INDEX,
  SHARD_NUM_REPLICAS,
  SHARD_SEED,
  SHARD_SAME_ORDER,
  SHARD_BATCH_DIVISOR,
  SHARD_PARAM_COUNT
};

// clang-format off
#define SHARD_PARAMS                                                                               \
  {.name = "num_workers", .type = PARAM_INTEGER, AT_LEAST(1),                                      \
   .doc = "How many workers share the pipeline."},                                                 \
  {.name = "index", .type = PARAM_INTEGER, AT_LEAST(0), .below = "num_workers",                    \
   .doc = "Which worker this is, from 0."},                                                        \
  {.name = "num_replicas", .type = PARAM_INTEGER, AT_LEAST(0), .default_text = "1",                \
   .doc = "How many replicas a final rebatch divides each batch among, under policy DATA."},       \
  {.name = "seed", .type = PARAM_INTEGER, .is_optional = true,                                     \
   .doc = "Pins the shuffles that the workers must agree on. Give each worker the same."},         \
  {.name = "same_order", .type = PARAM_BOOLEAN, .default_text = "false",                           \
   .doc = "States that all workers have their arrays, files and fixed shuffles in one order."},        \
  {.name = "batch_divisor", .type = PARAM_INTEGER, AT_LEAST(1), .default_text = "1",               \
   .doc = "Divides the size of the final batches, where that changes no record."}
// clang-format on

typedef struct {
  Policy policy;
  bool needs_files; // Decline unless the workers get whole files.
} ShardRequest;

// One run of a sharding pass.
typedef struct {
  Pipeline pipeline;
  Plan plan;
  const Param *params;
  ShardRequest request;
  NodeList shards; // The nodes that choose this worker's share.
  NodeList pinned; // Those that were given a seed or an order.
  // The final batch as the user wrote it, and as it is now. 0 when there is none.
  int64_t batch_size, share_batch_size;
  bool drops_remainder;
} Sharding;

// The policies other than AUTO are the user's word that the workers share their order.
static inline bool sharding_trusts_order(const Sharding *sharding) {
  return sharding->request.policy != POLICY_AUTO;
}
