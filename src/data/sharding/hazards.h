// Whether a stage, run on each worker's part of its input, gives in all the records that it gives
// when run on the whole.
#pragma once

#include "data/sharding/pipeline.h"

// Fills in the stage's depth, hazard and reads_files, and adds to the use of the function that it
// lies in. Its inputs and functions must have been studied.
void hazards_study(Pipeline *pipeline, Stage *stage);
// Completes a sentence whose subject is the stage.
const char *hazard_text(Hazard hazard);

// An op in the functions of the stage that changes state.
const Node *stage_state_change(Pipeline *pipeline, const Stage *stage);
