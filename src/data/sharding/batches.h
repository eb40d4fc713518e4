// The batches that a pipeline ends in, when they are meant for all the replicas together.
#pragma once

#include "data/sharding/sharding.h"

// Records the final batch, and divides its size by batch_divisor if no record changes by that.
// Returns whether it edited the graph, which outdates the pipeline.
bool batches_divide(Sharding *sharding);
// tf.distribute ends a pipeline with a RebatchDatasetV2. The first version gives every replica a
// batch even from a short last one, so that each worker takes the same number of steps.
void batches_divide_among_replicas(Sharding *sharding);
