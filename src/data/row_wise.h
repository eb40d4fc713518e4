// Whether a function on batches treats each record by itself, as far as the table of facts shows.
//
//   RowStudy study;
//   row_study_open(&study, function, 0, element_size);
//   Role role = row_study_role(&study, value);
//   row_study_close(&study);
#pragma once

#include "data/row_roles.h"

typedef struct {
  Arena arena;
  Map roles; // By value.
} RowStudy;

// The `count` arguments from `first` on are batches, and the others are shared. Close it either
// way.
bool row_study_open(RowStudy *study, const Body *function, size_t first, size_t count);
Role row_study_role(const RowStudy *study, Value value);
void row_study_close(RowStudy *study);

// Whether its results have a row for each record of its first `count` arguments, which is the same
// whatever other records are in the batch.
bool function_is_row_wise(const Body *function, size_t count);
