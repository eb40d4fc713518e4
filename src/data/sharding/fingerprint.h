// Hashes of all that decides the shares. Workers whose shares fit together have the same.
#pragma once

#include "data/sharding/plan.h"

typedef enum {
  PART_RECORDS,      // The rows of constants, in any order.
  PART_FILES,        // The names of files, in any order.
  PART_ORDER,        // The order of either, where it matters.
  PART_CYCLE_LENGTH, // How the interleaves above a split by position take turns.
  PART_SEEDS,        // Those of the shuffles above such a split.
  PART_STAGES,       // The stages, with their sizes, counts and captured constants.
  PART_COUNT,
} FingerprintPart;

// Each part is a sum, so that the order of the nodes does not matter.
typedef struct {
  uint64_t parts[PART_COUNT];
} Fingerprint;

extern const char *const fingerprint_part_names[PART_COUNT];

// Adds the stages, and the rows at the origin of each split.
void fingerprint_plan(Fingerprint *fingerprint, const Plan *plan);
void fingerprint_rows(Fingerprint *fingerprint, Table *table, bool names_files);
// Adds a node of a function that decides which elements lie above a split by position.
void fingerprint_op(Fingerprint *fingerprint, Pipeline *pipeline, const Stage *stage);
// A hash of the stage's constant inputs with these names, which have a space between them.
uint64_t stage_inputs_hash(Pipeline *pipeline, const Stage *stage, Str names);
