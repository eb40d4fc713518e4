// Adding nodes. See edit.h for the manners of these functions.
//
//   Node *shard = node_add(graph, (NodeSpec){.op = STR("ShardDataset"), .beside = reader,
//                                            INPUTS(files, count, index),
//                                            ATTRS({STR("require_non_empty"), attr_bool(true)})});
#pragma once

#include "graph/edit.h"

typedef struct {
  Str op;
  Body *body;         // By default that of `beside`, or of the inputs, or else the main graph.
  const Node *beside; // Gives its scope and its device.
  Str name;           // Made unique. By default the op's name, within the scope.
  const Node *like;   // Gives its attributes, its device and, when `op` is empty, its op.
  const Value *inputs;
  size_t input_count;
  const NamedAttr *attrs; // As node_set_attr takes them.
  size_t attr_count;
} NodeSpec;

#define INPUTS(...)                                                                                \
  .inputs = (const Value[]){__VA_ARGS__},                                                          \
  .input_count = sizeof((const Value[]){__VA_ARGS__}) / sizeof(Value)
#define ATTRS(...)                                                                                 \
  .attrs = (const NamedAttr[]){__VA_ARGS__},                                                       \
  .attr_count = sizeof((const NamedAttr[]){__VA_ARGS__}) / sizeof(NamedAttr)

// Type and count attributes that the spec omits come from the inputs, as do a dataset's output
// types and shapes. Fails unless the node is complete and sound. See graph_tie_to_frames for
// TensorFlow 1 loops and branches.
Node *node_add(Graph *graph, NodeSpec spec);

// The value's dtype, never a reference. For an unknown op's output, what its consumers take it for.
DType value_presumed_dtype(Value value);

// Constants, placed by the spec's body, beside and name. The tensor's elements are copied.
Value constant_add(Graph *graph, NodeSpec place, const Tensor *tensor);
// The same without the copy, for elements that last as long as the graph.
Value constant_add_borrowed(Graph *graph, NodeSpec place, const Tensor *tensor);
// A boolean or integer scalar.
Value constant_add_int(Graph *graph, const Node *beside, DType dtype, int64_t value);
// An int64 vector.
Value constant_add_ints(Graph *graph, const Node *beside, const int64_t *items, int64_t count);
// An Identity of `value`, beside its producer. An empty `name` picks one.
Node *identity_add(Graph *graph, Value value, Str name);

// An unchecked copy of a node of this graph in any body, with these data inputs and no control
// inputs or colocation. A value without a node leaves a gap, to be filled with node_set_input.
Node *node_clone(Graph *graph, Body *body, const Node *source, Str name, const Value *inputs,
                 size_t input_count);

// A dataset's element types and shapes as list attributes, also for the readers that lack those
// attributes. False when the value is not known to be a dataset.
bool dataset_structure(Arena *arena, Value dataset, Attr *types, Attr *shapes);
