// Tensors between an op's inputs and its outputs, from which a kernel builds its result in steps.
// They lie in the call's scratch memory. A step replaces the tensor that it is given, and copies
// elements only when it must.
#pragma once

#include "eval/run.h"
#include "shapes/axis_range.h"

// What numbers of this dtype are computed in: float, double, int64 or uint64.
DType working_dtype(DType dtype);

// An array of `count` items, not cleared.
void *new_array(Call *call, int64_t count, size_t item_size);
// These return the elements. The first does not clear them.
void *new_temporary(Call *call, Tensor *tensor, DType dtype, Dims dims);
void *new_zeros(Call *call, Tensor *tensor, DType dtype, Dims dims);
// In the working dtype of `dtype`. To an integer type, a value out of its range is the nearest end.
void *new_filled(Call *call, Tensor *tensor, DType dtype, Dims dims, double value);

// Makes it dense and of this dtype, and returns the elements. Only numbers change their dtype.
const void *convert(Call *call, Tensor *tensor, DType dtype);
// The same, with elements that the kernel may change.
void *convert_to_copy(Call *call, Tensor *tensor, DType dtype);
// `dims` must have as many elements.
bool reshape(Call *call, Tensor *tensor, Dims dims);
// Takes the elements that the walk's first operand visits.
bool rearrange(Call *call, Tensor *tensor, Dims dims, Walk *walk);
// Axis i of the result is axis order[i].
bool permute(Call *call, Tensor *tensor, const int64_t *order);
bool move_axis(Call *call, Tensor *tensor, int from, int to);
// Its shape must broadcast to `dims`.
bool broadcast(Call *call, Tensor *tensor, Dims dims);
// Takes a range along each axis.
bool crop(Call *call, Tensor *tensor, const AxisRange *ranges);
// `paddings` has a pair for each axis, and `filler` one element.
bool pad(Call *call, Tensor *tensor, const int64_t *paddings, const Tensor *filler);
// Takes these positions, which must exist, along one axis.
bool take(Call *call, Tensor *tensor, int axis, const int64_t *positions, int64_t count);
// Runs another kernel, with this op's attributes, on the tensor and `operand`, which may be NULL.
// It overwrites elements that are temporary or spare.
bool apply_kernel(Call *call, Tensor *tensor, const Kernel *kernel, const Tensor *operand);

// Adds it as an output of this dtype.
bool add_result(Call *call, Tensor tensor, DType dtype);
