// What a node's attributes and its op's definition say about it.
#pragma once

#include "graph/graph.h"

Str node_device(const Node *node);
// Whether both are as they were loaded, from the same bytes. They may be of different graphs.
bool nodes_are_written_alike(const Node *a, const Node *b);

// The attribute as the node itself has it; absent when the node omits it.
Attr node_own_attr(const Node *node, Str name);
// The same, but an omitted attribute reads as its op's default.
Attr node_attr(const Node *node, Str name);
// Absent when its op has none.
Attr node_default_attr(const Node *node, Str name);
// All of its own attributes, in order of name. NULL on failure.
NamedAttr *node_attrs(Arena *arena, const Node *node, size_t *count);

// Shorthands for node_attr. An absent attribute, or one of another kind, gives `fallback`, false,
// an empty string, DT_INVALID or NULL.
int64_t node_int(const Node *node, const char *name, int64_t fallback);
bool node_bool(const Node *node, const char *name);
Str node_string(const Node *node, const char *name);
DType node_type(const Node *node, const char *name);
Body *node_function(const Node *node, const char *name);

// The name in an item of `_class`. No data for an item that is no colocation.
Str colocated_name(Attr item);

// Appends each function of the graph that the node names, as its op or anywhere in an attribute.
bool node_callees(const Node *node, BodyList *callees);
// The function that runs when the node is a plain call: a PartitionedCall, a
// StatefulPartitionedCall, or an op named after a function. Otherwise NULL.
Body *node_call_target(const Node *node);

// How many values an argument of the node's op stands for; -1 when the attributes do not say.
int64_t node_arg_size(const Node *node, const OpArg *arg);
// The flat position of the first value of the named input, and how many it has.
bool node_input_range(const Node *node, const char *arg_name, size_t *first, size_t *count);
// The first value of the named input, as in node_named_input(shuffle, "seed2").
Value node_named_input(const Node *node, const char *arg_name);
// -1 when unknown.
int64_t node_output_count(const Node *node);
int64_t node_expected_input_count(const Node *node);
// DT_INVALID when unknown.
DType value_dtype(Value value);
DType node_expected_dtype(const Node *node, size_t input_index);

// The value of a Const that nobody feeds. False for anything else, with no error unless memory runs
// out.
bool value_constant(Arena *arena, Tensor *tensor, Value value);
// The same for an integer constant with one element.
bool value_constant_int(Value value, int64_t *result);

// TensorFlow's flag. An unknown op counts as stateful, as does a call of a function by its name.
bool node_is_stateful(const Node *node);
// Its op is stateful or is not pure: never to be folded, merged or dropped unasked. effects.h tells
// what the effect is, and looks into calls.
bool node_has_effects(const Node *node);
bool node_is_commutative(const Node *node);

static inline bool node_is_variable(const Node *node) {
  return node_has_trait(node, TRAIT_VARIABLE);
}

static inline bool node_is_placeholder(const Node *node) {
  return node_has_trait(node, TRAIT_PLACEHOLDER);
}

// Diagnostics about a node, which may be NULL. Quote names from the graph with QUOTED().
PRINTF_LIKE(3) void graph_warn(Graph *graph, const Node *node, const char *format, ...);
PRINTF_LIKE(3) void graph_note(Graph *graph, const Node *node, const char *format, ...);
// Records "<node>: <text>" as the error. Returns false.
PRINTF_LIKE(3) bool node_fail(const Node *node, Status status, const char *format, ...);
