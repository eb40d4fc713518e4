// Shapes and constant tensors, as read from and written to TensorShapeProto and TensorProto.
// Everything that these functions allocate belongs to the arena that they are given.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "ops/dtype.h"

enum { RANK_UNKNOWN = -1, DIM_UNKNOWN = -1, MAX_RANK = 254 };

typedef struct {
  int rank;
  const int64_t *dims;
} Shape;

#define SHAPE_UNKNOWN ((Shape){.rank = RANK_UNKNOWN})
#define SHAPE_SCALAR ((Shape){.rank = 0})

bool shape_decode(Arena *arena, Shape *shape, Str message);
bool shape_copy(Arena *arena, Shape *copy, Shape shape);
// No data on failure.
Str shape_encode(Arena *arena, Shape shape);
// Unknown ranks and dimensions equal each other.
bool shape_equal(Shape a, Shape b);
// -1 when it is unknown or does not fit.
int64_t shape_element_count(Shape shape);
// "[2,?,3]", "[]" or "?".
void shape_print(Buffer *out, Shape shape);

typedef struct {
  DType dtype;
  Shape shape;
  int64_t count;
  // How many elements `data` holds. When that is under `count` the last one repeats, and when it
  // is 0 they are all zero.
  int64_t stored;
  // Packed elements, which may lie unaligned in a mapped file; for DT_STRING, an array of Str.
  const void *data;
} Tensor;

// A TensorProto in two parts, so that weights are never copied: `content`, when it has data, is the
// payload of a tensor_content field that follows the fields of `header`.
typedef struct {
  Str header, content;
} EncodedTensor;

// Borrows tensor_content. Fails on a tensor that contradicts itself, and on resources and variants.
bool tensor_decode(Arena *arena, Tensor *tensor, EncodedTensor encoded);
// A short cut for the commonest constant: one int32, as TensorFlow writes it. False for all else.
bool tensor_decode_int32(EncodedTensor encoded, int64_t *value);
// Borrows tensor->data where it can. The header has no data on failure.
EncodedTensor tensor_encode(Arena *arena, const Tensor *tensor);

// A tensor that stores all its elements. Returns them, zeroed and aligned, for the caller to fill.
void *tensor_new(Arena *arena, Tensor *tensor, DType dtype, Shape shape);

// Element `index`, converted. For booleans, integers and real floating types.
double tensor_double(const Tensor *tensor, int64_t index);
int64_t tensor_int(const Tensor *tensor, int64_t index);
Str tensor_string(const Tensor *tensor, int64_t index);
// Stores one element in the `data` of a tensor of this dtype, rounding as TensorFlow's Cast does.
void element_set_double(void *data, DType dtype, int64_t index, double value);
void element_set_int(void *data, DType dtype, int64_t index, int64_t value);

// The same dtype, shape and bits, however each is stored.
bool tensor_equal(const Tensor *a, const Tensor *b);
// "float[2,3] {1, 2, 3, ...}", with at most `limit` elements.
void tensor_print(Buffer *out, const Tensor *tensor, int64_t limit);
void tensor_print_element(Buffer *out, const Tensor *tensor, int64_t index);

// The bytes that one element takes in a Tensor's `data`.
size_t element_size(DType dtype);
// Where element `index` lies, perhaps unaligned.
const void *tensor_element(const Tensor *tensor, int64_t index);
// Whether every element is the same as the first, bit for bit.
bool tensor_is_uniform(const Tensor *tensor);
