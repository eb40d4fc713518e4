// A shard takes every nth element, so what lies upstream of it must give each worker the same
// elements in the same order.
#pragma once

#include "data/sharding/pipeline.h"

// Pins the random datasets upstream of `roots`, in functions too, and turns off sloppy order there.
// Appends the nodes that it changes to `pinned`, and warns of each that it cannot vouch for.
bool same_order_enforce(Pipeline *pipeline, const NodeList *roots, int64_t seed, NodeList *pinned);
// A cache in memory is named by a handle, and in the process that made the graph that handle leads
// to the unsharded pipeline's elements. This gives each cache a store of its own.
bool caches_detach(Pipeline *pipeline);
