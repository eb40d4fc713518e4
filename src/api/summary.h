// What a run did, for people and as JSON.
#pragma once

#include "base/diagnostics.h"
#include "script/result.h"

typedef struct {
  Status status;
  Str error;
  StepResult *steps;
  Diagnostic *diagnostics; // Oldest first.
  size_t graph_count;
  bool explains;
} RunRecord;

// A line for each step; when the run explains, also the steps and rules inside each.
void summary_print(Buffer *out, const RunRecord *run, bool with_color);
void summary_print_json(Buffer *out, const RunRecord *run);
// As in "2 nodes added, 1 changed".
void summary_print_changes(Buffer *out, Changes changes);
