// Gives a graph's variables the values of a checkpoint that did not come with it.
#pragma once

#include "graph/graph.h"

#define CHECKPOINT_PARAM                                                                           \
  {                                                                                                \
    "checkpoint", PARAM_STRING,                                                                    \
        "A checkpoint's prefix, one of its files, or its folder. By default the input's own.",     \
        .is_optional = true, .is_path = true                                                       \
  }
#define MOVING_AVERAGES_PARAM                                                                      \
  {                                                                                                \
    "moving_averages", PARAM_BOOLEAN,                                                              \
        "Whether a variable takes its moving average, where the checkpoint has one.", "false"      \
  }

// A `path` without data means the checkpoint that the graph has. A graph without a saver gets one.
bool graph_use_checkpoint(Graph *graph, Str path, bool takes_averages);
