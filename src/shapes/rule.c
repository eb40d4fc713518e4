#include "shapes/rule.h"

#include "shapes/cache.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static void print_input_shapes(Buffer *out, const ShapeContext *c) {
  enum { MOST_SHOWN = 6 };
  size_t count = c->node->input_count;
  for (size_t i = 0; i < count && i < MOST_SHOWN; i++) {
    const char *opening = count == 1 ? " (input shape: " : " (input shapes: ";
    buffer_append(out, str_from(i ? ", " : opening));
    shape_print(out, shapes_input(c, i));
  }
  if (count) buffer_append(out, count > MOST_SHOWN ? STR(", ...)") : STR(")"));
}

bool shapes_conflict(ShapeContext *shapes, const char *format, ...) {
  if (shapes->conflict.text) return false;
  char cause[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  va_end(arguments);

  Buffer text = {.context = shapes->scratch->context};
  buffer_append_printable(&text, str_from(cause));
  print_input_shapes(&text, shapes);
  shapes->conflict = (ShapeConflict){store_intern(shapes->store, buffer_str(&text)), shapes->node};
  buffer_free(&text);
  return false;
}

const Facts *input_facts(const ShapeContext *c, size_t index) {
  return facts_of(c->cache, node_input(c->node, index), c->instance);
}

Shape shapes_input(const ShapeContext *shapes, size_t index) {
  return facts_shape(input_facts(shapes, index));
}

Dims input_dims(const ShapeContext *c, size_t index) {
  return dims_from_shape(shapes_input(c, index));
}

Dims input_held(const ShapeContext *c, size_t index) {
  return dims_from_shape(facts_held(input_facts(c, index)));
}

static Str input_name(const Node *node, size_t index) {
  const OpDef *def = node->op->def;
  for (uint32_t i = 0; def && i < def->input_count; i++) {
    size_t size = (size_t)node_arg_size(node, &def->inputs[i]);
    if (index < size) return def->inputs[i].name;
    index -= size;
  }
  return STR("?");
}

static void refuse_rank(ShapeContext *c, size_t index, const char *bound, int rank) {
  shapes_conflict(c, "input %s has rank %d, but must have %s%d", QUOTED(input_name(c->node, index)),
                  shapes_input(c, index).rank, bound, rank);
}

Dims input_of_rank(ShapeContext *c, size_t index, int rank) {
  Dims dims = input_dims(c, index);
  if (dims.rank == rank) return dims;
  if (dims_have_rank(dims)) refuse_rank(c, index, "rank ", rank);
  return dims_of_rank(rank);
}

Dims input_of_least_rank(ShapeContext *c, size_t index, int rank) {
  Dims dims = input_dims(c, index);
  if (!dims_have_rank(dims) || dims.rank >= rank) return dims;
  refuse_rank(c, index, "at least rank ", rank);
  return ANY_DIMS;
}

Ints input_ints(const ShapeContext *c, size_t index) {
  return facts_ints(input_facts(c, index));
}

int64_t input_int(const ShapeContext *c, size_t index) {
  Ints ints = input_ints(c, index);
  return ints.count == 1 ? ints.at[0] : INT_UNKNOWN;
}

Dims input_as_dims(ShapeContext *c, size_t index) {
  // A scalar means an unknown rank to some ops, and a single size to others.
  if (shapes_input(c, index).rank == 0) return ANY_DIMS;
  Dims dims = dims_of_rank(input_of_rank(c, index, 1).at[0]);
  Ints sizes = input_ints(c, index);
  for (int i = 0; i < dims.rank; i++) {
    int64_t size = int_at(&sizes, i);
    if (int_is_known(size) && size < -1) shapes_conflict(c, "%" PRId64 " is not a size", size);
    dims.at[i] = dim_from_int(size);
  }
  return dims;
}

int64_t input_size_element(const ShapeContext *c, size_t index, int axis) {
  int64_t size = dim_at(input_dims(c, index), axis);
  Value value = node_input(c->node, index);
  if (size >= 0 || !value.node || value.port > UINT16_MAX) return int_from_dim(size);
  return INT_UNKNOWN + 1 + ((int64_t)value.node->id << 24 | (int64_t)value.port << 8 | axis);
}

Dims attr_dims(ShapeContext *c, Attr attr) {
  Shape shape;
  bool is_shape = attr_is(attr, ATTR_SHAPE) && attr_to_shape(c->scratch, &shape, attr);
  return is_shape ? dims_from_shape(shape) : ANY_DIMS;
}

Ints attr_ints(const ShapeContext *c, const char *name) {
  return ints_from_attr(node_attr(c->node, str_from(name)));
}

int64_t merge_dim(ShapeContext *c, int64_t a, int64_t b, const char *what) {
  if (a >= 0 && b >= 0 && a != b)
    shapes_conflict(c, "%s differ: %" PRId64 " and %" PRId64, what, a, b);
  return a >= 0 ? a : dim_from_int(b);
}

Dims merge_dims(ShapeContext *c, Dims a, Dims b, const char *what) {
  if (dims_refine(&a, b) || c->conflict.text) return a;
  Buffer both = {.context = c->scratch->context};
  shape_print(&both, dims_as_shape(&a));
  buffer_append(&both, STR(" and "));
  shape_print(&both, dims_as_shape(&b));
  if (both.data) shapes_conflict(c, "%s differ: %.*s", what, (int)both.size, both.data);
  buffer_free(&both);
  return a;
}

Dims broadcast_dims(ShapeContext *c, Dims a, Dims b) {
  if (dims_broadcast(&a, b)) return a;
  int back = -1;
  while (dims_broadcast(&DIMS(dim_at(a, back)), DIMS(dim_at(b, back)))) back--;
  shapes_conflict(c, "sizes %" PRId64 " and %" PRId64 " cannot be broadcast together",
                  dim_at(a, back), dim_at(b, back));
  return a;
}

int resolve_axis(ShapeContext *c, int64_t axis, int rank) {
  if (!int_is_known(axis) || rank < 0) return -1;
  if (axis >= -rank && axis < rank) return (int)(axis < 0 ? axis + rank : axis);
  shapes_conflict(c, "there is no axis %" PRId64 " in a shape of rank %d", axis, rank);
  return -1;
}

int64_t divide_dim(ShapeContext *c, int64_t size, int64_t parts) {
  if (size < 0 || parts <= 0) return DIM_UNKNOWN;
  if (size % parts)
    shapes_conflict(c, "size %" PRId64 " is not a multiple of %" PRId64, size, parts);
  return size / parts;
}

void output_facts(ShapeContext *c, size_t port, const Facts *facts) {
  while (c->outputs.count <= port)
    if (!vec_push(c->scratch->context, &c->outputs, NULL)) return;
  c->outputs.items[port] = facts;
}

void output_dims(ShapeContext *c, size_t port, Dims dims) {
  output_ints(c, port, dims, NULL);
}

void output_ints(ShapeContext *c, size_t port, Dims dims, const Ints *elements) {
  output_facts(c, port, facts_new(c->store, dims, ANY_DIMS, elements));
}

void output_handle(ShapeContext *c, size_t port, Dims dims, Dims held) {
  output_facts(c, port, facts_new(c->store, dims, held, NULL));
}

void output_others(ShapeContext *c, Dims dims) {
  c->other_outputs = facts_new(c->store, dims, ANY_DIMS, NULL);
}
