// Noise is whatever can make a value differ from one worker to the next: random ops, state, Python
// code and unknown ops. Random datasets make none, since they are pinned wherever that matters.
#pragma once

#include "data/sharding/pipeline.h"

// Fills in the node's noise and noisy_parts from those of its inputs and functions.
void noise_trace(const Pipeline *pipeline, Stage *stage);

// Each gives the op that the noise comes from, or NULL.
// In the inputs of a stage that are not the datasets which it passes on.
const Node *parameter_noise(const Stage *stage);
// In what `function` gives for an element of the stage's input.
const Node *function_noise(const Pipeline *pipeline, const Stage *stage, const Body *function);
// In a filter's choice. NULL for any other stage.
const Node *filter_noise(const Pipeline *pipeline, const Stage *stage);
