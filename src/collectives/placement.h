// Tells which of a worker's collectives run on the same device.
#pragma once

#include "collectives/job.h"
#include "graph/device_name.h"

// Gives a participant to the job's last `count` collectives, which run at these placements.
bool job_add_participants(Job *job, const Placement *placements, size_t count);
