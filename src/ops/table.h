// The generated table of TensorFlow's ops, sorted by name. Private to this folder.
#pragma once

#include "base/arena.h"
#include "ops/op_def.h"

size_t op_table_size(void);
Str op_table_name(size_t index);
bool op_table_find(size_t *index, Str name);
// NULL only when memory runs out.
const OpDef *op_table_parse(Arena *arena, size_t index);
