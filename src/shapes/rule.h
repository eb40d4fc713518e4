// What shape rules are made from. A rule reads its node's inputs and attributes and sets what it
// can prove of the outputs. A conflict is sticky and voids the outputs, so a rule may carry on
// after one. Any input may be absent or of any shape.
#pragma once

#include "graph/node.h"
#include "shapes/facts.h"

typedef struct ShapeCache ShapeCache;
typedef struct Instance Instance;

struct ShapeContext {
  ShapeCache *cache;
  FactStore *store;
  Arena *scratch;
  Node *node;
  Instance *instance; // The call that the node is inferred for; NULL for none in particular.
  VEC(const Facts *) outputs;
  const Facts *other_outputs;
  ShapeConflict conflict;
};

// The rules that the table of facts names. They are in rules/.
#define FACT(op, traits, effect, shape, kernel) void infer_##shape(ShapeContext *c);
#include "ops/facts.inc"
#undef FACT

// Calls the shape function that a host declared.
void infer_declared(ShapeContext *c);

// Inputs

const Facts *input_facts(const ShapeContext *c, size_t index);
Dims input_dims(const ShapeContext *c, size_t index);
Dims input_held(const ShapeContext *c, size_t index);
// These two record a conflict for any other rank. The first then still returns `rank` sizes, and
// the second an unknown rank.
Dims input_of_rank(ShapeContext *c, size_t index, int rank);
Dims input_of_least_rank(ShapeContext *c, size_t index, int rank);
Ints input_ints(const ShapeContext *c, size_t index);
// The only element, which may be unknown.
int64_t input_int(const ShapeContext *c, size_t index);
// The input's elements read as a shape. It records a conflict when they cannot be one.
Dims input_as_dims(ShapeContext *c, size_t index);
// The size of an axis of an input, as an element: if it is unknown, one that says what it is.
int64_t input_size_element(const ShapeContext *c, size_t index, int axis);

// Attributes

Dims attr_dims(ShapeContext *c, Attr attr);
Ints attr_ints(const ShapeContext *c, const char *name);
// The version of TensorFlow's GraphDef format that wrote the graph.
int64_t shapes_graph_version(ShapeContext *c);
// The shape of the variable that a function's signature gives for this argument.
Dims declared_held_dims(ShapeContext *c);

// Checks. `what` is plural, as in "the inner dimensions".

int64_t merge_dim(ShapeContext *c, int64_t a, int64_t b, const char *what);
Dims merge_dims(ShapeContext *c, Dims a, Dims b, const char *what);
Dims broadcast_dims(ShapeContext *c, Dims a, Dims b);
// Counted from the start. -1 when it or the rank is unknown, and after a conflict.
int resolve_axis(ShapeContext *c, int64_t axis, int rank);
// Records a conflict unless it divides evenly.
int64_t divide_dim(ShapeContext *c, int64_t size, int64_t parts);

// Outputs

void output_facts(ShapeContext *c, size_t port, const Facts *facts);
void output_dims(ShapeContext *c, size_t port, Dims dims);
void output_ints(ShapeContext *c, size_t port, Dims dims, const Ints *elements);
void output_handle(ShapeContext *c, size_t port, Dims dims, Dims held);
// For every port after the last that is set.
void output_others(ShapeContext *c, Dims dims);

// What a function returns for these arguments. False when that is still to be worked out, in which
// case the rule is run again later and whatever it sets now is dropped.
bool call_function(ShapeContext *c, Body *function, const Facts *const *arguments, size_t count,
                   const Findings **results);
