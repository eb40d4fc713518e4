// How a value in a function on batches relates to the batch's records, an op at a time.
#pragma once

#include "graph/node.h"

typedef enum {
  ROLE_MIXED,  // It may depend on which records share the batch. All that is unknown does.
  ROLE_SHARED, // It depends on no record.
  ROLE_ROWS,   // It has a row for each record, which depends on no other record.
  ROLE_COUNT,  // The number of records.
  ROLE_SHAPE,  // A vector that starts with that number.

  // A batch whose first axes have been merged, as tensordot does.
  ROLE_RUNS,       // It has a run of rows for each record, and all runs are equally long.
  ROLE_MULTIPLE,   // The number of records, times a shared number.
  ROLE_RUNS_SHAPE, // A vector that starts with such a multiple.

  // The parts of a sparse or ragged tensor with a row for each record.
  ROLE_ENTRIES, // The values of all the rows, end to end.
  ROLE_INDICES,
  ROLE_ROW_IDS,
  ROLE_SPLITS,
  ROLE_INNER_SPLITS,
  ROLE_STARTS,
  ROLE_ENDS,
} Role;

typedef struct {
  const Node *node;
  const Role *inputs;
  int32_t port;
  int64_t batch_size; // DIM_UNKNOWN unless every batch has the same.
} RoleQuestion;

// The role of one output of a node that runs no function.
Role role_of_output(RoleQuestion question);

// Whether the inputs from `first` on are all shared.
static inline bool inputs_are_shared(const RoleQuestion *question, size_t first) {
  for (size_t i = first; i < question->node->input_count; i++)
    if (question->inputs[i] != ROLE_SHARED) return false;
  return true;
}
