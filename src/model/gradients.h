// What TensorFlow's gradients ask of If, Case and While beyond their values.
#pragma once

#include "graph/node.h"

// After nodes from the id `first_new` on were copied or took new inputs: gives each of those that
// branches or loops functions of its own, and keeps equal inputs of every branch apart. It declines
// when the functions would take more than `most_new_nodes`.
bool keep_control_flow_differentiable(Graph *graph, uint32_t first_new, int64_t most_new_nodes);
