// What follows a convolution or a product, for each channel: batch norms, and the steps that a
// fused op lists. The tensor is a temporary with its channels last, and is overwritten.
#pragma once

#include "eval/temporary.h"

// `parameters` are the scale, the offset, the mean and the variance.
bool apply_batch_norm(Call *call, Tensor *x, const Tensor *parameters, double epsilon);
// Runs the steps of `fused_ops`, whose operands are the inputs after the first two.
bool apply_fused_ops(Call *call, Tensor *x);
