// Makes a plan, without changing the graph.
#pragma once

#include "data/sharding/plan.h"

// Fills in the splits and routes. Declines when no split can weigh the records alike.
bool plan_make(Plan *plan);
