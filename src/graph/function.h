// Adding, copying and removing functions, and editing their signatures. See edit.h for the manners
// of these functions. A function's own attributes are those of its header node.
#pragma once

#include "graph/edit.h"

// Function names are made unique.
Body *function_add(Graph *graph, Str name);
Body *function_clone(Graph *graph, const Body *source, Str name);
// Fails for a pinned function. That no node calls it is checked when the transaction ends.
bool function_remove(Graph *graph, Body *function);
// Whether the object graph or a gradient entry names it.
bool function_is_pinned(const Body *function);
// The gradient entries that name it will not be written, and no longer pin it.
bool function_drop_gradient_entries(Graph *graph, Body *function);

// These leave it to the caller to bring the function's callers into line. Names are made unique.
Node *function_add_argument(Graph *graph, Body *function, Str name, DType dtype);
Node *function_add_result(Graph *graph, Body *function, Str name, Value value);
// The function will run `node` even if no result needs it.
Node *function_add_control_result(Graph *graph, Body *function, Node *node);
// Takes an unused argument, a result or a control result out of the signature.
bool function_remove_port(Graph *graph, Node *port);

// Whether its signature says so, or one of its nodes is. Takes time in proportion to its size.
bool function_is_stateful(const Body *function);
// Whether its signature has attributes, so that its types or counts are not fixed.
bool function_is_generic(const Body *function);

// Copies the nodes of `source`, a function, into `target`, under names that start with `prefix`.
// arguments[i] stands for argument i. `results` gets a value for each result, and `controls`,
// unless it is NULL, the copy of each control result's node. The copies are the nodes from the id
// that Graph.node_count had before.
bool function_copy_into(Graph *graph, Body *target, const Body *source, Str prefix,
                        const Value *arguments, Value *results, NodeList *controls);
