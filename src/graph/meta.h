// The part of a MetaGraph that surrounds its graph: signatures, collections, the saver and so on.
#pragma once

#include "graph/graph.h"

// The MetaGraphDef message without its graph_def, with node names as they are now. It is empty for
// a plain GraphDef, and has no data on failure.
Str graph_meta(Arena *arena, Graph *graph);
// Replaces that message with a copy of `message`. The kept names and pinned functions become those
// that it refers to; names from graph_keep stay.
bool graph_set_meta(Graph *graph, Str message);

typedef struct {
  Str key;
  Str tensor;  // As in "name:0". Empty for a sparse or composite tensor.
  Value value; // No value when `tensor` names none.
  DType dtype;
  Shape shape;
  Str message; // The TensorInfo.
} SignatureTensor;

typedef struct {
  Str name, method;
  SignatureTensor *inputs, *outputs;
  size_t input_count, output_count;
} Signature;

// In order of name, with their tensors in order of key. NULL on failure.
Signature *graph_signatures(Arena *arena, Graph *graph, size_t *count);
