// Where a pipeline is split, and who gets what. planner.h decides that.
#pragma once

#include "data/sharding/table.h"

typedef enum {
  POLICY_AUTO, // At the sources, wherever the stages between allow.
  POLICY_FILE, // At the lists of files, also through the stages that TensorFlow goes through.
  POLICY_DATA, // At the end.
  POLICY_HINT,
} Policy;

// A dataset, and the way from it to the end of the pipeline.
typedef struct Route {
  Stage *stage;
  Place place;
  struct Route *below;
  const Stage *endless; // The nearest stage below that repeats it for ever.
  int64_t batch_size;   // Unless it is 0, it must be dealt out in batches of this size.
  bool names_files;     // A stage below opens the files that its elements name.
  bool ignores_errors;  // There is an ignore_errors below.
  bool is_split;        // The stage sees only its worker's share.
} Route;

typedef enum {
  SPLIT_ROWS,     // A worker keeps some rows of the constants.
  SPLIT_NAMES,    // It keeps every nth name that a reader gets at run time.
  SPLIT_POSITION, // It keeps every nth element that the stage gives.
  SPLIT_WITHIN,   // It keeps every nth element of each dataset that the stage's function makes.
} SplitKind;

typedef struct {
  SplitKind kind;
  Route *route;
  Route *origin; // The highest place that the split could have had.
  Table *table;  // The rows at the origin, if it has any.
  Route *inner;  // For SPLIT_WITHIN: the place in the function.
  Length count;  // Of what is dealt out.
  uint64_t key;  // The same for every worker, to put the splits in order.
  bool is_by_file;
  // It is repeated once for each worker first, so that they get equal shares.
  bool is_repeated;
  int64_t first_worker; // The one that gets the first row or element.
  int64_t
      batch_size; // Unless it is 0, it is dealt out in such batches: in runs, if they are counted.
} Split;

typedef struct {
  Pipeline *pipeline;
  Policy policy;
  int64_t worker_count, index;
  VEC(Split) splits;
  VEC(Route *) routes; // Those of the main graph, from the end up.
} Plan;

// The route of the stage's input with this index. NULL on failure.
Route *route_up(Pipeline *pipeline, Route *below, uint32_t index);

void plan_close(Plan *plan);
// The first split that does not deal out whole files, or NULL.
const Split *plan_split_by_data(const Plan *plan);
// Why the split lies no higher, as a sentence about its origin that lacks only the subject.
const char *split_reason(const Split *split);

// How many of the rows or elements the worker gets. Their number must be known.
int64_t split_share(const Plan *plan, const Split *split, int64_t worker);
// The rows of a SPLIT_ROWS in the order of dealing. NULL on failure.
const int64_t *split_order(const Plan *plan, const Split *split);
// The place, in the order of dealing, of the worker's row or element number `nth`.
int64_t split_rank(const Plan *plan, const Split *split, int64_t worker, int64_t nth);
