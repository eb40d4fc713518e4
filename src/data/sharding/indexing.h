// A source may give only the numbers of records that a map then looks up, as in
// range(n).shuffle(n).map(lambda i: images[i]). The rows of those arrays are then the records.
#pragma once

#include "data/sharding/pipeline.h"

// Sets the `arrays` of the source above this stage, if it is such a map.
void indexing_study(Pipeline *pipeline, const Stage *stage);
