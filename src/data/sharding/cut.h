// Carries out a plan for one worker.
#pragma once

#include "data/sharding/sharding.h"

bool cut_share(Sharding *sharding);
