// Shards a pipeline for one worker, from the plan to the report.
#pragma once

#include "data/sharding/sharding.h"

bool sharding_run(Graph *graph, const Param *params, ShardRequest request);
