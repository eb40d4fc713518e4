// The edits that free a node from the batch size that it was traced with. Each suits any size, so a
// function stays right for its other callers.
#pragma once

#include "graph/node.h"

// A value whose size along `axis` is `multiple` times the batch size.
typedef struct {
  Value value;
  int axis;
  int64_t multiple;
} Gauge;

typedef enum {
  REPAIR_OPEN_SIZE,   // One of the sizes in the input becomes -1.
  REPAIR_SCALE_SIZE,  // One of the sizes in the input grows with the batch.
  REPAIR_OPEN_ATTR,   // One of the sizes in the attribute becomes unknown.
  REPAIR_REPEAT_ROWS, // The input's rows, which are all alike, become as many as the batch's.
  REPAIR_ADD_ROWS,    // BiasAdd(x, Squeeze(y)), which Keras 3 writes for one row, becomes x + y.
} RepairKind;

typedef struct {
  RepairKind kind;
  Node *node;
  size_t input;
  const char *attr;
  int axis, rank;
  Gauge gauge;      // To scale and to repeat.
  int64_t row_size; // To repeat: how much of the axis one row takes.
  // To open: the value for a -1 that the input has already, as it may have only one. 0 for none.
  int64_t closed_size;
} Repair;

bool repair_apply(Graph *graph, const Repair *repair, int64_t old_size);
