// Builds the function that does to a batch what another does to each of its elements.
#pragma once

#include "data/vectorize/partition.h"

// No node of the partition may stay. NULL on failure.
Body *batched_copy(const Partition *partition, const Body *model, Arena *arena);
