// What each value is computed from. Nondeterminism is whatever can make it differ from one worker
// to the next: random ops, state, Python code and unknown ops. Random datasets are left to order.h.
#pragma once

#include "data/sharding/pipeline.h"

// Fills in the node's part of Stage, from its inputs and functions, and adds to the use of the
// function that it lies in.
void dataflow_trace(Pipeline *pipeline, Stage *stage);

// The op that makes it uncertain which elements the stage gives, or in what order; or NULL.
const Node *deciding_nondeterminism(const Pipeline *pipeline, const Stage *stage);
// Whether its functions give what they read from state that the pipeline changes. Seeds for random
// numbers do not count. Every node must have been traced.
bool stage_carries_state(const Pipeline *pipeline, const Stage *stage);
