// Finding and editing the signatures of a MetaGraph.
#pragma once

#include "format/fields.h"
#include "format/tree.h"
#include "graph/meta.h"
#include "graph/node.h"

// TensorFlow 2 names the op that fills a model's tables in a signature of this name.
#define INIT_SIGNATURE STR("__saved_model_init_op")
#define DEFAULT_SIGNATURE STR("serving_default")
#define PREDICT_METHOD STR("tensorflow/serving/predict")

// The graph's MetaGraph, to edit and give back.
Tree *meta_open(Arena *arena, Graph *graph);
// The same for one that is to name values: each kept name first goes to the node that now has its
// value, so that no other node's name changes when it is stored.
Tree *meta_open_settled(Arena *arena, Graph *graph);
bool meta_store(Graph *graph, const Tree *meta);
// The node that a MetaGraph means by "name", "name:1" or "^name"; NULL when there is none.
Node *meta_node(const Graph *graph, Str spelling);
// Whether the output will hold this graph: a file other than a SavedModel has room for one.
bool graph_is_written(const Graph *graph);

// The SignatureDef. NULL, with an error that lists the others, when there is none of this name.
Tree *signature_find(Graph *graph, Tree *meta, Str name);
// Whether this MetaGraph lacks the signature and another one that is written has it.
bool signature_is_elsewhere(Graph *graph, Str name);
// NULL when none of them has this name or key.
const Signature *signature_named(const Signature *signatures, size_t count, Str name);
const SignatureTensor *signature_tensor(const SignatureTensor *tensors, size_t count, Str key);
// The signature with each sparse or composite tensor taken apart, in the order and under the names
// that tf.saved_model.load gives the parts.
Signature signature_flatten(Arena *arena, const Graph *graph, const Signature *signature);
// Appends the nodes that a run of a flattened signature executes. Its inputs are not among them.
bool signature_nodes(const Graph *graph, const Signature *signature, NodeList *nodes);

// The key, with the bytes that a node's name cannot hold replaced.
Str key_as_node_name(Arena *arena, Str key);
// A placeholder without a default.
bool node_must_be_fed(const Node *node);
// With its default value, if it has one.
void signature_remove_input(Tree *signature, Str key);
// Makes the TensorInfo name a value of the main graph.
void tensor_info_set_value(Tree *info, Value value);
// The same, with the value's type and shape.
void tensor_info_describe(Tree *info, Value value);
