// Tells what a sharding pass did: in a few notes, and as the fact "shard_plan".
#pragma once

#include "data/sharding/fingerprint.h"
#include "data/sharding/sharding.h"

bool plan_report(Sharding *sharding, const Fingerprint *fingerprint);
