// Finds what may give each worker other elements, or another order, even with every seed pinned.
#pragma once

#include "data/sharding/pipeline.h"

// Warns of each such stage that has its flag, by position, in `is_upstream`.
bool audit_order(Pipeline *pipeline, const NodeList *roots, const bool *is_upstream);
