// Follows one axis of a model's inputs. The model runs on a sample, and then on that sample twice
// over along the axis. The same nodes run in the same order, so each value's two shapes show where
// the axis has gone. A node that would spoil the second run is repaired on the way.
#pragma once

#include "model/evaluation/runner.h"
#include "model/resize/repair.h"
#include "model/resize/rows.h"
#include "shapes/dims.h"

enum { PROBE_FACTOR = 2 };

// The mark on a tensor whose shape differs between the runs.
typedef struct {
  BatchPlace place;
  int64_t old_size; // Of that axis.
  bool is_scaled;   // The axis has doubled, and no other has changed.
} Trail;

typedef struct {
  Value value;
  Shape shape;
  double number; // Of a real scalar.
} SeenValue;

typedef VEC(Repair) Repairs;

typedef struct {
  Runner *runner;
  Context *context;
  Arena arena;
  int axis;
  int64_t old_size;
  bool will_be_fixed;
  const bool *is_resized; // For each of the runner's inputs.

  // What it has found.
  Repairs repairs, loop_repairs; // The latter are for the values that loops start with.
  const Node *obstacle;          // The first node that no repair helps.
  const char *reason;
  bool has_raised;         // The obstacle is an error that the model raises.
  const Node *size_reader; // It makes a real number of the size, as the model finds it at run time.
  bool *has_run;           // By node id.
  const Trail **output_trails;

  VEC(SeenValue) seen;    // In the first run.
  size_t position;        // Of the second run in `seen`.
  const Trail *inherited; // For the outputs of the running node.
  Map trails;             // From a ValueKey to its latest Trail.
  Gauge *gauges;          // By body id.
  Node **loops;           // By body id: the While that runs it.
  const Node **makers;    // By node id: what made the list or array that the node works on.
  int *item_axes;         // By a maker's id: where the items have the axis, counted from their end.
  const Node *running_maker;
} Probe;

// The runner has just run on the sample. It may be called again, with other samples.
bool probe_sample(Probe *probe);
// Adds the repairs that depend on all that the samples have shown.
bool probe_finish(Probe *probe);
void probe_free(Probe *probe);

// The rest is for adapt.h.
void probe_add_repair(Probe *probe, Repair repair);
void probe_give_up(Probe *probe, const Node *node, const char *reason);
// The shape that the running node gave in the first run. Its rank is unknown if that is not needed.
Shape probe_old_output(const Probe *probe, const Node *node);
// A tensor beside the node from which the batch size can be read. It has no value if none is known.
Gauge probe_gauge(const Probe *probe, const Node *node);
// That of the value as it last was. NULL if its shape had not changed.
const Trail *probe_trail(const Probe *probe, Value value);
const Trail *probe_new_trail(Probe *probe, BatchPlace place, int64_t old_size);
// Replaces one of the node's inputs by a tensor that has its rows twice. They must be all alike.
void probe_double(Probe *probe, const Node *node, Datum **datum, int axis);

static inline const Trail *trail_of(const Datum *datum) {
  return datum && datum->kind == DATUM_TENSOR ? datum->mark : NULL;
}
