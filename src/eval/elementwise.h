// What the kernels share whose result has an element for each place of their broadcast inputs.
#pragma once

#include "eval/temporary.h"

// Adds the output, and starts a walk over it with the `count` tensors as its operands. Returns its
// elements, which may be those of a spare operand. It stores one where all the operands do.
void *add_elementwise_output(Call *call, Walk *walk, DType dtype, const Tensor *operands,
                             size_t count);
