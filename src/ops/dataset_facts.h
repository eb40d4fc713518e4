// What a tf.data op does with the elements of its datasets. facts.inc says so for each.
#pragma once

typedef enum {
  DATASET_SOURCE = 1 << 0, // Takes no dataset.
  DATASET_READER = 1 << 1, // A source that reads, one by one, the files that its first input names.
  // What becomes of an element depends on no other, nor on where it stands. The order may change.
  DATASET_ELEMENTWISE = 1 << 2,
  DATASET_ONE_TO_ONE = 1 << 3, // Gives exactly one element for each, in order.
  DATASET_EXPANDS = 1 << 4,    // Gives the elements of a dataset that its function makes from each.
  DATASET_GROUPS = 1 << 5,     // Gathers elements into batches or windows.
  DATASET_MERGES = 1 << 6,     // Gives the elements of several datasets.
  // What it gives depends on where an element stands, or on which others there are.
  DATASET_POSITIONAL = 1 << 7,
  DATASET_RANDOM = 1 << 8,        // Draws random numbers, from the inputs `seed` and `seed2`.
  DATASET_PARALLEL = 1 << 9,      // Works on several elements at once.
  DATASET_ASYNCHRONOUS = 1 << 10, // Runs its input in a background thread.
  DATASET_EXTERNAL = 1 << 11, // Something outside the graph decides its elements or their order.
  DATASET_STORES = 1 << 12,   // Writes its elements under the path that its second input gives.
  DATASET_SINK = 1 << 13,     // Takes a dataset and gives none.
} DatasetFact;

enum { DATASET_FACT_COUNT = 14 };

typedef enum {
  STAGE_NONE, // Not a dataset op, as far as the table knows.
#define KIND(constant, name) STAGE_##constant,
#include "ops/stage_kinds.inc"
#undef KIND
} StageKind;

typedef struct {
  StageKind kind;
  unsigned facts;
} DatasetOp;

// As Lua spells them, in the order of their bits, and ended by NULL.
extern const char *const dataset_fact_names[DATASET_FACT_COUNT + 1];
