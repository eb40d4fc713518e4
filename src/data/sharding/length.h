// How many elements a dataset has, as far as constants tell.
#pragma once

#include "data/sharding/pipeline.h"

// From the lengths of the stage's inputs, and of the dataset that its function gives.
Length length_of(Pipeline *pipeline, const Stage *stage);
Length length_sum(Length a, Length b);
// The part that falls to shard `index` of `count`.
Length length_of_shard(Length whole, int64_t count, int64_t index);
