// Memory for computed tensors that is freed when its last holder lets go, so that a temporary does
// not stay for the graph's life and a result enters the graph without a copy.
#pragma once

#include "graph/graph.h"

// Elements that take fewer bytes are cheaper to copy than to share.
enum { SHARED_TENSOR_SIZE = 1024 };

typedef struct {
  Arena arena;
  size_t holder_count;
} TensorStore;

// The caller is its first holder. NULL on failure.
TensorStore *store_new(Context *context);
// Both accept NULL.
TensorStore *store_hold(TensorStore *store);
void store_release(TensorStore *store);
// The graph holds it for the rest of its life.
bool store_attach(TensorStore *store, Graph *graph);

// The bytes of the elements that it stores, with the text of strings.
size_t tensor_stored_size(const Tensor *tensor);
// Points the tensor at a copy of its elements.
bool tensor_copy_elements(Arena *arena, Tensor *tensor);
