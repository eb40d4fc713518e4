// Holds a run to account for the errors that `graft check` would find in its result.
//
//   RunCheck check = run_check_begin(graph);
//   ...steps, inside `transaction`...
//   run_check_end(&check, transaction);
#pragma once

#include "graph/transaction.h"

typedef struct {
  Graph *graph;
  Arena arena;
  Map excuses; // What tells the errors that the graph had before.
  bool knows_earlier_errors;
} RunCheck;

RunCheck run_check_begin(Graph *graph);
// Unless an error is pending: fails at the first error that the graph did not have, and warns once
// of those that it had. Either way it frees the check.
bool run_check_end(RunCheck *check, Transaction transaction);
// Ends it without a look at the graph.
void run_check_free(RunCheck *check);
