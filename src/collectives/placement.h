// Device names, which may be partial and have several spellings.
#pragma once

#include "collectives/job.h"

// What the name leaves open is empty, or 0. Numbers are stored plus one.
typedef struct {
  Str job, type;
  uint32_t replica, task, index;
} Placement;

// `device`, with what it leaves open taken from `outer`.
Placement placement_within(Placement outer, Str device);

// Gives a participant to the job's last `count` collectives, which run at these placements.
bool job_add_participants(Job *job, const Placement *placements, size_t count);
