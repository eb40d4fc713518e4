// How an op that works on one element can work on a batch of them, as far as the table of facts
// shows. Each value that depends on the element gains a first axis, and the others stay shared.
#pragma once

#include "graph/node.h"

// TensorFlow's kernels broadcast and pad five axes at most, and the batch takes one.
enum { MOST_ELEMENT_RANK = 4 };

typedef enum {
  FORM_NONE,
  FORM_SAME,      // The op does not mind another axis.
  FORM_BROADCAST, // Batched operands get the rank of the result.
  FORM_JOIN,      // All operands get the shape of the result.
  FORM_FILL,      // Its one operand is broadcast to the shape of the result.
  FORM_RESHAPE,
  FORM_ROWS, // It treats each row alone, so it can take those of all the elements.
  FORM_AXES, // The axes that it names move up by one.
  FORM_GATHER,
  FORM_CHECK_SHAPE,
  // These have a setting for each axis, and get one more.
  FORM_PAD,
  FORM_SLICE,
  FORM_STRIDED_SLICE,
  FORM_TILE,
  FORM_TRANSPOSE,
} BatchedForm;

// `is_batched` has a flag for each input, of which at least one is set.
BatchedForm batched_form(const Node *node, const bool *is_batched);
// Whether the values that different elements give are sure to fit into one batch.
bool value_can_be_batched(Value value);
// False only when no values can make a node with this form raise an error.
bool form_may_fail(const Node *node, BatchedForm form);
