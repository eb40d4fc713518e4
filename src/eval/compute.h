// Runs TensorFlow's ops on constant tensors, with the results of its CPU kernels.
//
//   Computation sum = {.arena = &arena, .op = STR("AddV2"), .inputs = pair, .input_count = 2,
//                      .byte_limit = SIZE_MAX};
//   if (compute(&sum)) use(&sum.outputs[0]);
#pragma once

#include "graph/attr.h"

typedef struct {
  Arena *arena; // Gets the outputs. Their elements may also be those of an input.
  Str op;       // Ends in a NUL.
  const Tensor *inputs;
  size_t input_count;
  const NamedAttr *attrs; // An omitted attribute reads as its default.
  size_t attr_count;
  size_t byte_limit; // On the elements that it stores. It bounds the work as well.

  Tensor *outputs;
  size_t output_count;
} Computation;

typedef enum {
  NEEDS_KERNEL, // The op cannot be computed.
  NEEDS_VALUES,
  NEEDS_SHAPES, // Its inputs may be tensors that store nothing,
  NEEDS_RANKS,  // and may have unknown dimensions too.
} ComputeNeeds;

ComputeNeeds compute_needs(Str op);

// Fails with STATUS_DECLINED and the reason where TensorFlow would raise an error, where its result
// depends on the machine, and at the limit.
bool compute(Computation *computation);
