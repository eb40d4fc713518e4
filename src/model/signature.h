// Finding and editing the signatures of a MetaGraph.
#pragma once

#include "format/fields.h"
#include "format/tree.h"
#include "graph/graph.h"

// TensorFlow 2 names the op that fills a model's tables in a signature of this name.
#define INIT_SIGNATURE STR("__saved_model_init_op")
#define DEFAULT_SIGNATURE STR("serving_default")

// The graph's MetaGraph, to edit and give back.
Tree *meta_open(Arena *arena, Graph *graph);
bool meta_store(Graph *graph, const Tree *meta);
// The node that a MetaGraph means by "name", "name:1" or "^name"; NULL when there is none.
Node *meta_node(const Graph *graph, Str spelling);
// Whether the output will hold this graph: a file other than a SavedModel has room for one.
bool graph_is_written(const Graph *graph);

// The SignatureDef. NULL, with an error that lists the others, when there is none of this name.
Tree *signature_find(Graph *graph, Tree *meta, Str name);
// Whether this MetaGraph lacks the signature and another one that is written has it.
bool signature_is_elsewhere(Graph *graph, Str name);
// Makes the TensorInfo name a value of the main graph.
void tensor_info_set_value(Tree *info, Value value);
// The same, with the value's type and shape.
void tensor_info_describe(Tree *info, Value value);
