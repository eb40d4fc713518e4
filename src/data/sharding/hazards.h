// Whether a stage, run on each worker's share of its input, gives in all the records that it gives
// when run on the whole.
//
// No answer here depends on a seed or on the order of constants. Those differ between workers, and
// all workers must come to the same plan.
#pragma once

#include "data/sharding/pipeline.h"

// Fills in a dataset's part of Stage. Its inputs and functions must have been studied.
void hazards_study(Pipeline *pipeline, Stage *stage);
// Completes a sentence whose subject is the stage.
const char *hazard_text(Hazard hazard);

// Whether the split may as well lie above the stage as below it.
static inline bool stage_lets_split_pass(const Stage *stage) {
  return stage->input_count && !stage->hazard && !stage->zips_constants && stage->use_count <= 1;
}
