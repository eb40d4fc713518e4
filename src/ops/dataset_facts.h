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

// The families that some pass has a rule for.
typedef enum {
  STAGE_NONE, // Not a dataset op, as far as the table knows.
  STAGE_OTHER,
  STAGE_ASSERT_CARDINALITY,
  STAGE_BATCH,
  STAGE_CACHE,
  STAGE_CONCATENATE,
  STAGE_DIRECTED_INTERLEAVE,
  STAGE_FILTER,
  STAGE_FLAT_MAP,
  STAGE_GROUP_BY_REDUCER,
  STAGE_GROUP_BY_WINDOW,
  STAGE_IGNORE_ERRORS,
  STAGE_INTERLEAVE,
  STAGE_MAP,
  STAGE_MAP_AND_BATCH,
  STAGE_OPTIONS,
  STAGE_PREFETCH,
  STAGE_RANDOM,
  STAGE_RANGE,
  STAGE_REBATCH,
  STAGE_REPEAT,
  STAGE_SHARD,
  STAGE_SHUFFLE,
  STAGE_SHUFFLE_AND_REPEAT,
  STAGE_SKIP,
  STAGE_TAKE,
  STAGE_TAKE_WHILE,
  STAGE_TENSOR,
  STAGE_TENSOR_SLICE,
  STAGE_UNBATCH,
  STAGE_UNIQUE,
  STAGE_WINDOW,
  STAGE_ZIP,
} StageKind;

typedef struct {
  StageKind kind;
  unsigned facts;
} DatasetOp;

// As Lua spells them, in the order of their bits, and ended by NULL.
extern const char *const dataset_fact_names[DATASET_FACT_COUNT + 1];
