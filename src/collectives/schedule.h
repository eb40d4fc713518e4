// Puts the collectives of each body in an order that follows from their keys and from what waits
// for what, and not from names or from the order of the file. Each worker's graph is rewritten on
// its own, and this is what lets them all arrive at the same result.
#pragma once

#include "collectives/job.h"

typedef struct {
  int64_t instance, group;
} InstanceKey;

// A node that runs collectives: such an op, or a call of a function that holds some.
typedef struct Site {
  Node *node;
  const Collective *first; // Its first run, which gives its device.
  InstanceKey lowest, highest;
  size_t run_count;
  bool is_uniform;    // It is an op, and all its runs have the same keys, size and tensor.
  bool is_unsettled;  // A key is unknown, it spans devices, or it is in TensorFlow 1 control flow.
  bool is_listed;     // It has a `wait_for`, or is in one.
  struct Site *after; // The last site of the schedule that its edges wait for.
  struct Step *step;
} Site;

// The sites that are one instance on the graph's devices, in order of device.
typedef struct Step {
  Site **sites;
  size_t site_count;
  size_t turn;     // Counts the earlier steps of its body that have the same key.
  size_t position; // In the schedule.
  size_t level;    // Steps of one level do not wait for each other.
  size_t pending;
} Step;

typedef struct {
  Job job;
  Graph *graph;
  Site **sites;      // By node id.
  VEC(Step *) steps; // Body by body, each after those that it waits for. Unsettled sites have none.
} Schedule;

// Declines when the collectives wait for each other. Free the schedule whatever it returns.
bool schedule_make(Schedule *schedule, Graph *graph);
void schedule_free(Schedule *schedule);
// Warns of the sites that the schedule leaves out; `fate` is as in "are not ordered".
void schedule_warn_of_unsettled(const Schedule *schedule, const char *fate);

// One worker's graph cannot show that the others have the same dependencies, and the job would hang
// if they had not. So a pass whose result turns on one declines, unless this parameter is set.
#define SAME_DEPENDENCIES_PARAM                                                                    \
  {                                                                                                \
    "same_dependencies", PARAM_BOOLEAN,                                                            \
        "States that every worker's collectives wait for each other alike.",                       \
        .default_text = "false"                                                                    \
  }
// Declines, unless the graph holds all the site's partners. `consequence` is as in "decides its
// bucket".
bool allow_dependency(const Site *site, const char *consequence);

int instance_key_compare(InstanceKey a, InstanceKey b);

// sites.c
bool schedule_find_sites(Schedule *schedule);
