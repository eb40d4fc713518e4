// Copies a tensor, gives it the type that a graph asks for, and reads one as people type it.
#pragma once

#include "graph/tensor.h"

// With its shape and its elements.
bool tensor_copy(Arena *arena, Tensor *copy, const Tensor *tensor);
// Real numbers are rounded. Fails with STATUS_USAGE where a value would change in any other way.
bool tensor_convert(Arena *arena, Tensor *tensor, DType dtype);
// From "3", "-1.5e3", "nan", "true" or "[[1, 2], [3, 4]]". For a string, the text is the scalar.
// Fails with STATUS_USAGE.
bool tensor_parse(Arena *arena, Tensor *tensor, DType dtype, Str text);
