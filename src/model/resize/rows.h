// Where a tensor holds the rows of a batch, and tensors that are put together from others' rows.
#pragma once

#include "graph/tensor.h"

// A Reshape may merge the batch with its neighbours, as [4,B,3] into [4*B,3]. The axis then goes
// through the whole batch `outer` times.
typedef struct {
  int axis;
  int64_t outer;
} BatchPlace;

// Tensors of one type and shape, each with `row_count` rows.
typedef struct {
  const Tensor *items;
  size_t count;
  int64_t row_count;
  BatchPlace place;
} Batches;

// Whether they are alike and have that many rows at that place.
bool batches_can_be_joined(Batches batches);
// The first `row_count` of their rows, starting over when there are fewer. It borrows the text of
// strings.
bool batches_join(Arena *arena, Tensor *joined, Batches batches, int64_t row_count);
