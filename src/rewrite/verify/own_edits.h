// A rule's function may edit the matched nodes themselves. What they were is then no longer in the
// graph, so copies of it are put beside them to be compared.
#pragma once

#include "rewrite/verify/region.h"

// Whether a node that was there at the start has been edited since.
bool has_own_edits(const Graph *graph, FiringStart start);
// Points the region's originals at the copies, and adds a pair for each other value that those
// edits have changed under a consumer. False, with no error, when the edits are too many for that.
// The caller rolls the copies back.
bool region_pair_own_edits(Region *region, Graph *graph, FiringStart start);
