// The seeds of shuffles and other random stages.
#pragma once

#include "data/sharding/pipeline.h"

bool stage_is_seeded(Pipeline *pipeline, const Stage *stage);
// Whether each iterator of it draws other numbers.
bool stage_varies_by_epoch(const Stage *stage);

typedef struct {
  Pipeline *pipeline;
  int64_t seed;
  // One order serves every iterator, so that a worker cannot get an epoch ahead of the others.
  bool is_for_all_epochs;
  int64_t stream_count;
  Map streams; // From what made stages draw alike to the second seed that they now share.
} Pinner;

// Replaces the stage's seeds. Declines if it has none to replace. Above a zip, stages that drew
// alike still do, so that their elements stay paired.
bool pinner_pin(Pinner *pinner, const Stage *stage, bool is_zipped);
void pinner_free(Pinner *pinner);
