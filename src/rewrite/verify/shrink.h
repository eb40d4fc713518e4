// Convolutions, pools and elementwise ops do the same at every place of an image, apart from its
// edges. So a small image shows all that a large one does, if it has an inside too and is padded
// alike.
#pragma once

#include "eval/sampler.h"

// Makes long axes short where that can hide no difference between the first `original_count` nodes
// and the rest. Returns whether it changed any.
bool shrink_inputs(Arena *arena, SampledInput *inputs, size_t input_count, const NodeList *nodes,
                   size_t original_count);
