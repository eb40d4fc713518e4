// The primitives that change nodes. Each takes time in proportion to what it touches, and keeps
// ports, control edges, colocation, `_output_shapes`, function results and kept names true.
//
// After an error they do nothing and ignore their nodes, which may then be NULL; hence `graph`.
// An edit that is wrong in itself fails at once. One that a later edit could put right, such as a
// new op or type attribute, is checked when the transaction ends.
#pragma once

#include "graph/node.h"

// Whether TensorFlow takes it as the name of a node.
bool is_valid_node_name(Str name);
// References in signatures, collections and the saver follow. A name from graph_keep lives on in
// an Identity.
bool node_rename(Graph *graph, Node *node, Str name);
// `wanted` if it is free, or else that with _1, _2 and so on. It lasts as long as the graph.
Str body_unique_name(Body *body, Str wanted);
// Drops the attributes that only the old op has, and fills in new type and count attributes.
bool node_set_op(Graph *graph, Node *node, Str op);
bool node_set_device(Graph *graph, Node *node, Str device);

// Copies the value, except a tensor's `content`, which must last as long as the graph; bytes that
// lie in the input file are not copied either. An absent value removes the attribute.
bool node_set_attr(Graph *graph, Node *node, Str name, Attr value);
bool node_remove_attr(Graph *graph, Node *node, Str name);

bool node_set_input(Graph *graph, Node *node, size_t index, Value value);
// Replaces all data inputs, and brings type and count attributes up to date.
bool node_set_inputs(Graph *graph, Node *node, const Value *values, size_t count);
// Adding one that is there, or removing one that is not, does nothing.
bool node_add_control_input(Graph *graph, Node *node, Node *producer);
bool node_remove_control_input(Graph *graph, Node *node, const Node *producer);
// Makes the node wait for the value, in its branch and frame: a Switch's needs an Identity.
bool node_wait_for_value(Graph *graph, Node *node, Value value);
bool node_copy_control_inputs(Graph *graph, Node *node, const Node *source);
// Whatever waited for `node` waits for `replacement` instead.
bool node_move_control_uses(Graph *graph, Node *node, Node *replacement);

// Fails while a value of the node is used or its name is kept. Whatever waited for the node waits
// for the node's inputs instead.
bool node_remove(Graph *graph, Node *node);
// Removes nodes that may use each other, in any order. Nothing else may use them.
bool nodes_remove(Graph *graph, Node *const *nodes, size_t count);
// Whether it is a live, real node without uses or effects.
bool node_is_disposable(const Node *node);
// Removes the node if it is disposable, and then each input that this leaves disposable, and so on.
// Placeholders stay, since callers may feed them.
bool node_remove_unused(Graph *graph, Node *node);

// `order` holds each live node of the body once.
bool body_set_order(Graph *graph, Body *body, Node *const *order, size_t count);
