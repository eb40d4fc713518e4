// Gives a worker its own caches, snapshots and seed generators.
#pragma once

#include "data/sharding/plan.h"

bool resources_detach(const Plan *plan);
