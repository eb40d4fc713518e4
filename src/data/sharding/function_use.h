// What a function does with its arguments, gathered a node at a time.
#pragma once

#include "data/sharding/pipeline.h"

// Adds what a node of a function does, by itself or through the functions that it runs.
void function_use_add(Pipeline *pipeline, Stage *stage);
// The arguments of the stage's function that are parts of the element.
ArgumentSet element_arguments(const Stage *stage);
