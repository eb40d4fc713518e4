// Replaces the constants of a table.
#pragma once

#include "data/sharding/table.h"

// Leaves its sources with just these rows, in this order. A list must keep at least one.
bool table_keep_rows(const Table *table, const int64_t *rows, int64_t count);
