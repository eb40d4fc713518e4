// Partly known shapes and small integer tensors. They are plain values, so that working with them
// cannot fail.
#pragma once

#include "graph/attr.h"

// A shape of more dimensions, or a tensor of more elements, counts as unknown.
enum { MOST_DIMS = 16, MOST_INTS = 64 };

typedef struct {
  int rank;
  int64_t at[MOST_DIMS];
} Dims;

#define ANY_DIMS ((Dims){.rank = RANK_UNKNOWN})
#define SCALAR_DIMS ((Dims){.rank = 0})
#define DIMS(...) ((Dims){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})

// Every negative size is unknown here, and so is a result that does not fit.
int64_t dim_add(int64_t a, int64_t b);
int64_t dim_multiply(int64_t a, int64_t b);

static inline bool dims_have_rank(Dims dims) {
  return dims.rank >= 0;
}

// A negative axis counts from the end. Unknown when there is no such axis.
static inline int64_t dim_at(Dims dims, int64_t axis) {
  if (axis < 0) axis += dims.rank;
  return axis >= 0 && axis < dims.rank ? dims.at[axis] : DIM_UNKNOWN;
}

static inline Shape dims_as_shape(const Dims *dims) {
  return (Shape){dims->rank, dims->at};
}

Dims dims_from_shape(Shape shape);
// With every size unknown.
Dims dims_of_rank(int64_t rank);
// The axes from `first` up to `end`, which are clamped to the rank.
Dims dims_range(Dims dims, int64_t first, int64_t end);
Dims dims_concat(Dims a, Dims b);
Dims dims_append(Dims dims, int64_t size);
// Puts `middle` in the place of `count` axes from `first`.
Dims dims_splice(Dims dims, int64_t first, int64_t count, Dims middle);
int64_t dims_product(Dims dims);
// What holds of a value that has either shape.
Dims dims_join(Dims a, Dims b);
// What holds of a value that has both. False, with no change, when none can.
bool dims_refine(Dims *dims, Dims other);
// Widens `dims` so that `other` broadcasts to it. False, with no change, when it cannot.
bool dims_broadcast(Dims *dims, Dims other);

// The elements of an integer tensor, in row-major order.
typedef struct {
  int count; // -1 when not even that is known.
  int64_t at[MOST_INTS];
} Ints;

// The lowest numbers stand for unknown elements. Those above INT_UNKNOWN say which dimension of
// which value the element is the size of.
#define INT_UNKNOWN INT64_MIN

static inline bool int_is_known(int64_t element) {
  return element > INT64_MIN / 2;
}

static inline int64_t int_at(const Ints *ints, int64_t index) {
  return index >= 0 && index < ints->count ? ints->at[index] : INT_UNKNOWN;
}

static inline int64_t int_from_dim(int64_t size) {
  return size < 0 ? INT_UNKNOWN : size;
}

static inline int64_t dim_from_int(int64_t element) {
  return element < 0 ? DIM_UNKNOWN : element;
}

static inline void ints_push(Ints *ints, int64_t element) {
  if (ints->count == MOST_INTS) ints->count = -1;
  if (ints->count >= 0) ints->at[ints->count++] = element;
}

bool ints_are_known(const Ints *ints);
// Anything but a list has an unknown count.
Ints ints_from_attr(Attr list);
