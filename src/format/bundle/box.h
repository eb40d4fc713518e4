// A rectangular part of a tensor, such as one slice of a partitioned variable.
#pragma once

#include "base/buffer.h"

enum { BOX_MAX_RANK = 254 }; // As TensorFlow has it.

typedef struct {
  size_t rank;
  int64_t starts[BOX_MAX_RANK], sizes[BOX_MAX_RANK];
} Box;

// The whole of a TensorShapeProto. False unless every dimension is known and their product fits.
bool box_from_shape(Box *box, Str shape);
// The extents of a TensorSliceProto as they are written, with -1 for the size of a whole dimension.
bool box_from_slice(Box *box, Str slice);
// Replaces each size of -1. False unless the box lies within `whole`.
bool box_resolve(Box *box, const Box *whole);

int64_t box_count(const Box *box);
void box_intersect(Box *common, const Box *a, const Box *b);
// Copies the elements that two boxes have in common. Each is stored in row-major order.
void box_copy(char *to, const Box *to_box, const char *from, const Box *from_box, size_t width);

void box_put_shape(Buffer *out, const Box *box);
// The key under which a checkpoint stores this slice, not yet resolved, of the variable `name`.
void box_put_slice_key(Buffer *out, Str name, const Box *box);
