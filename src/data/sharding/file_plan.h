// Decides where the lists of files are to be split, without changing the graph.
#pragma once

#include "data/sharding/pipeline.h"

typedef struct {
  Place place; // Where the list goes in: as a dataset, or as a reader's tensor of names.
  bool is_tensor;
  Length length;
  Tensor names;         // DT_INVALID unless they are known.
  int64_t first_worker; // The one that gets the first file.
} FileList;

typedef struct {
  // What rules out sharding by file, and a sentence about it that lacks only its subject.
  const Node *obstacle;
  const char *reason;

  VEC(FileList) lists;
  Length file_count;
  // Some list is shorter than the workers, so each starts with the worker after the last list's.
  bool takes_turns;
  VEC(Stage *) split; // The stages that will see only their worker's part, from the output up.
} FilePlan;

// With `force`, it goes through the unsafe stages that TensorFlow goes through. Returns false only
// on an error. Free the plan either way.
bool file_plan_make(FilePlan *plan, Pipeline *pipeline, int64_t worker_count, bool force);
void file_plan_free(FilePlan *plan, Context *context);
