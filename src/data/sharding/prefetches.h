// Keeps a cache or a snapshot from being cut short. When an iterator is dropped early, as after a
// peek, TensorFlow's prefetch may report that as the end of its input. A cache below it then counts
// as complete, and every later epoch lacks the other records.
#pragma once

#include "data/sharding/pipeline.h"

// Returns whether it removed any, after which the pipeline must be opened again.
bool prefetches_remove_above_stores(Pipeline *pipeline);
