// What is known about a value, and about all outputs of a node. Each distinct finding is stored
// once and never changes, so findings compare as pointers. NULL stands for knowing nothing.
#pragma once

#include "shapes/dims.h"
#include "shapes/shapes.h"

typedef struct {
  int16_t rank, held_rank;
  int32_t element_count; // 0 when no element is known.
  int64_t numbers[];     // The sizes, the held sizes, and the elements.
} Facts;

typedef struct {
  ShapeConflict conflict;
  const Facts *others; // Of the ports from `count` on.
  size_t count;
  const Facts *ports[];
} Findings;

typedef struct {
  Arena arena;
  Map stored;
} FactStore;

// The lasting, aligned copy of these bytes. NULL when out of memory.
const void *store_intern(FactStore *store, Str bytes);

// `elements` may be NULL, and is ignored unless it fits `dims`.
const Facts *facts_new(FactStore *store, Dims dims, Dims held, const Ints *elements);
// What holds of a value that is either one.
const Facts *facts_join(FactStore *store, const Facts *a, const Facts *b);
// Without mention of other values, which mean nothing on the other side of a call.
const Facts *facts_detached(FactStore *store, const Facts *facts);

static inline Shape facts_shape(const Facts *facts) {
  return facts ? (Shape){facts->rank, facts->numbers} : SHAPE_UNKNOWN;
}

static inline const int64_t *shape_end(Shape shape) {
  return shape.rank > 0 ? shape.dims + shape.rank : shape.dims;
}

static inline Shape facts_held(const Facts *facts) {
  return facts ? (Shape){facts->held_rank, shape_end(facts_shape(facts))} : SHAPE_UNKNOWN;
}

// A small tensor of a known shape has a count, even when all its elements are unknown.
Ints facts_ints(const Facts *facts);

static inline const Facts *findings_at(const Findings *findings, int64_t port) {
  if (!findings || port < 0 || port >= PORT_SPELLED) return NULL;
  return (size_t)port < findings->count ? findings->ports[port] : findings->others;
}
