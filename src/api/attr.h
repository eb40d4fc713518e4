// From the host's attributes and tensors to the core's, checked. Each records STATUS_USAGE for one
// that makes no sense. Results live in `arena` or borrow from the host.
#pragma once

#include "api/handles.h"

bool shape_is_sound(Context *context, graft_shape shape);
bool tensor_import(Arena *arena, Tensor *tensor, const graft_tensor *given);
// A tensor's elements are copied into `graph`, as node_set_attr and node_add expect. Without a
// graph they stay the host's. NULL on failure.
NamedAttr *attrs_import(Arena *arena, Graph *graph, const graft_attr *given, size_t count);

// The way back, for a tensor.
void tensor_export(Arena *arena, graft_tensor *out, const Tensor *tensor);
