// What composing and splitting functions have in common. See edit.h for the manners of these.
#pragma once

#include "graph/function.h"

// Why the function's nodes cannot be moved to another, in words that follow "it"; or NULL.
const char *function_obstacle(const Body *function);
// Declines when there is such an obstacle.
bool function_check_movable(const Body *function);
// Whether the node is a call that nothing keeps whole, of a function without an obstacle.
bool call_can_be_opened(const Node *node);

// An empty function with the attributes of `model`, and its name followed by `suffix`.
Body *function_add_like(Graph *graph, const Body *model, const char *suffix);
// An argument with the name, type and attributes of another function's.
Value function_add_argument_like(Graph *graph, Body *function, const Node *model);
// Makes the node's attribute name the function.
bool node_set_function(Graph *graph, Node *node, const char *attr, const Body *function);

// Removes those of the functions that no node names, and then those that only they named.
bool functions_remove_if_unused(Graph *graph, const BodyList *functions);
