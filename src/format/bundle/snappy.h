// Unpacks Snappy, which TensorFlow's tables may use for a block. Its library would bring in C++.
#pragma once

#include "base/arena.h"

// False when the data is damaged, which is not recorded as an error, or when memory runs out.
bool snappy_unpack(Arena *arena, Str packed, Str *unpacked);
