// Runs TensorFlow's ops on tensors, with the results of its CPU kernels.
//
//   Computation sum = {.arena = &arena, .def = add, .inputs = pair, .input_count = 2,
//                      .byte_limit = SIZE_MAX};
//   if (compute(&sum)) use(&sum.outputs[0]);
#pragma once

#include "graph/attr.h"

typedef enum {
  REFUSAL_NONE,
  REFUSAL_RAISES,       // TensorFlow would raise an error.
  REFUSAL_NO_KERNEL,    // graft lacks the op, or this dtype or attribute of it.
  REFUSAL_LIMIT,        // The result or the work is too large.
  REFUSAL_NOT_PORTABLE, // The result depends on the processor.
} Refusal;

typedef struct {
  // Gets the outputs. An output's elements may instead start where those of an input do, and its
  // strings may have their text in any input.
  Arena *arena;
  const OpDef *def;
  const Tensor *inputs;
  size_t input_count;
  const NamedAttr *attrs; // An omitted attribute reads as its default.
  size_t attr_count;
  size_t byte_limit; // On the elements that it stores. It bounds the work as well.
  // The result is to be stored in a graph, so it must be the same on every processor. Otherwise
  // products use the BLAS, and what C leaves undefined comes out as on x86-64.
  bool is_portable;
  unsigned spare_inputs; // A bit for each input whose elements may be overwritten.

  Tensor *outputs;
  size_t output_count;
  Refusal refusal;
} Computation;

typedef enum {
  NEEDS_KERNEL, // The op cannot be computed.
  NEEDS_VALUES,
  NEEDS_SHAPES, // Its inputs may be tensors that store nothing,
  NEEDS_RANKS,  // and may have unknown dimensions too.
} ComputeNeeds;

ComputeNeeds compute_needs(Str op);

// After a refusal the status is STATUS_DECLINED, and the message gives the reason but not the node.
// Any other error is the context's own: memory, time or cancellation.
bool compute(Computation *computation);
