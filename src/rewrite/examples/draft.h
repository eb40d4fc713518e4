// What the parts of example_build share. They know operands and attributes by the names that
// TensorFlow's definitions give them, so they serve any op that follows those conventions.
#pragma once

#include "graph/build.h"
#include "rewrite/examples/example.h"
#include "rewrite/matcher.h"

enum { MOST_OPERANDS = 16, MOST_DRAFT_ATTRS = 32, NO_AXIS = -1 };

typedef struct {
  Graph *graph;
  Arena *arena;
  Choices *choices;
  const Query *query;
  Binding *bindings;
  Example *example;

  // These hold for the whole example, so that its parts are likely to fit together.
  DType dtype;
  int64_t only_size; // Of every axis, unless it is 0.
  bool has_empty_axes;
  bool is_deep;
  int extra_depth; // How far the node in hand lies beyond the pattern.
} Builder;

// What an input would suit its op. The pattern may insist on something else.
typedef struct {
  DType dtype;
  Dims dims;
  bool is_constant, is_positive;
  bool has_elements;
  Ints elements;
} Wish;

// A node whose attributes and inputs are being chosen.
typedef struct {
  const Op *op;
  const Pattern *pattern;
  NamedAttr attrs[MOST_DRAFT_ATTRS];
  size_t attr_count;
  Dims data;        // The shape of its main input, once that is built.
  Dims filter;      // Likewise.
  int spatial_rank; // Of an op that slides a window or moves blocks. Otherwise 0.
  bool has_channels_first;
  int joined_axis; // Along which the items of its list differ in size.
} Draft;

static inline Attr draft_attr(const Draft *draft, const char *name) {
  return attrs_find(draft->attrs, draft->attr_count, str_from(name));
}

// attributes.c
// Replaces any earlier value.
void draft_set(Draft *draft, Str name, Attr value);
// Those that the pattern gives, and those that need no knowledge of the inputs.
void draft_first_attrs(Builder *builder, Draft *draft);
// The others, from the shape of the main input.
void draft_last_attrs(Builder *builder, Draft *draft);
// `preferred` if the attribute allows it, and otherwise one that graft can compute with.
DType choose_dtype(Builder *builder, const OpAttr *attr, DType preferred);

// operands.c
// Whether the argument says how the op works, as axes and paddings do, and is not its data.
bool is_parameter(const Draft *draft, const OpArg *arg);
Dims choose_dims(Builder *builder);
// From -rank to rank - 1.
int64_t choose_axis(Builder *builder, int rank);
// `wanted` is what the node's consumer wishes for.
Wish wish_for_data(Builder *builder, const Draft *draft, const OpArg *arg, Dims wanted);
Wish wish_for_other(Builder *builder, Draft *draft, const OpArg *arg);

// leaves.c
Value add_placeholder(Builder *builder, Str name, const Wish *wish);
// `literal` may be NULL.
Value add_constant(Builder *builder, Str name, const Wish *wish, const Literal *literal);
