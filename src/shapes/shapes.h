// Shape inference. value_dtype() in graph/node.h gives the types.
//
// Answers are worked out when they are asked for, kept with the graph, and right again after any
// edit or rollback. What they point to lasts as long as the graph. Whatever cannot be shown is
// unknown; so is everything after an error, which is recorded as usual.
//
// Inside a function, the arguments have the shapes that the function declares for them. A call's
// outputs come from running the inference through its function on the call's own inputs.
#pragma once

#include "graph/graph.h"

Shape value_shape(Value value);
// The elements of a small int32 or int64 tensor when all of them follow from constants and shapes,
// as those of Shape(x) may. Otherwise NULL.
const int64_t *value_known_ints(Value value, size_t *count);

typedef struct {
  const char *text; // NULL when there is no conflict. It does not name the node.
  Node *origin;     // The node itself or, for a call, the node within a function that objects.
} ShapeConflict;

// Why the node cannot accept the shapes of its inputs. Its outputs are then unknown.
ShapeConflict node_shape_conflict(Node *node);

// For the shape function of a declared op. It must neither edit the graph nor ask value_shape().
// Outputs that it does not set are unknown. It returns false after a conflict or an error.
Node *shapes_node(const ShapeContext *shapes);
Shape shapes_input(const ShapeContext *shapes, size_t index);
// Whether the node has the inputs and attributes that its op asks for, as a host's function
// assumes.
bool shapes_node_fits_op(const ShapeContext *shapes);
// An integer vector read as a shape: its negative and unknown elements are DIM_UNKNOWN. Any other
// input gives an unknown rank.
Shape shapes_input_as_shape(ShapeContext *shapes, size_t index);
// As value_known_ints. False when the elements are not all known, and on failure.
bool shapes_input_constant(const ShapeContext *shapes, Arena *arena, Tensor *tensor, size_t index);
void shapes_set_output(ShapeContext *shapes, size_t port, Shape shape);
// Records the node's conflict, unless it has one. Returns false.
PRINTF_LIKE(2) bool shapes_conflict(ShapeContext *shapes, const char *format, ...);
