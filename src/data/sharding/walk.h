// Finds a graph's pipeline, and studies each of its nodes.
#pragma once

#include "data/sharding/pipeline.h"

#define PIPELINE_OF(of)                                                                            \
  ((Pipeline){.graph = (of),                                                                       \
              .context = (of)->context,                                                            \
              .arena = {.context = (of)->context},                                                 \
              .effects = {.graph = (of)}})

// Fails when the graph is not one pipeline. Close it either way.
bool pipeline_open(Pipeline *pipeline, Graph *graph);
void pipeline_close(Pipeline *pipeline);
