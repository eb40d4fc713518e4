// sample_from_datasets and choose_from_datasets, which are both a DirectedInterleaveDataset.
#pragma once

#include "data/sharding/pipeline.h"

// Whether it can be shown to give every element of each input that it draws from.
bool sampling_exhausts_inputs(Pipeline *pipeline, const Stage *stage);
