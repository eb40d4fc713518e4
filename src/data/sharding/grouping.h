// Batches and windows. Sharding changes which records share one, so what follows must not care.
#pragma once

#include "data/sharding/pipeline.h"

// Fills in the stage's depth and group_size. Returns HAZARD_GROUPING if it depends on how the
// records are grouped, or HAZARD_REMAINDER if its function only drops incomplete groups.
Hazard grouping_study(Pipeline *pipeline, Stage *stage);
// The size of a window that starts where the last one ended; 0 for any other.
int64_t window_tile_size(Pipeline *pipeline, const Stage *stage);
