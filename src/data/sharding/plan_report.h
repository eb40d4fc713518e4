// Tells what a sharding pass did: in a few notes, and as the fact "shard_plan".
#pragma once

#include "data/sharding/file_plan.h"
#include "data/sharding/shard.h"

typedef struct {
  const char *policy;
  // The plan that was carried out, or the one whose obstacle led to sharding by data.
  const FilePlan *files;
  Length element_count; // Of what a shard by data chooses from.
} PlanReport;

bool plan_report(Sharding *sharding, PlanReport report);
