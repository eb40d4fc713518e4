// NumPy's .npy files, in format versions 1 to 3, either byte order and either memory order.
#pragma once

#include "graph/tensor.h"

#define NPY_MAGIC STR("\x93NUMPY")

// The tensor may borrow from `bytes`. Bytes ('S', 'V') and text ('U') become strings. Fails with
// STATUS_BAD_INPUT.
bool npy_decode(Arena *arena, Tensor *tensor, Str bytes);
// The same for a file, which the message names. The tensor lives in the arena.
bool npy_read(Arena *arena, Tensor *tensor, const char *path);

// A real type that NumPy lacks is written as float32, and a quantized one as its integers.
bool npy_encode(Buffer *out, const Tensor *tensor);
bool npy_write(Context *context, const char *path, const Tensor *tensor);
