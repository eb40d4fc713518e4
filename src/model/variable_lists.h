// Python finds the variables of a model that has no object graph in two collections.
#pragma once

#include "format/tree.h"
#include "model/restore.h"

#define TRAINABLE_VARIABLES STR("trainable_variables")

// Starts as `VariableLists lists = {.meta = meta}`.
typedef struct {
  Tree *meta;
  Node *initializer; // A description must name one, though the saver gives the values.
} VariableLists;

// The list of this kind in a collection, which is added if it is missing.
Tree *meta_collection(Tree *meta, Str name, uint32_t kind);
// Lists a resource variable of the main graph that the saver restores.
bool variable_lists_add(VariableLists *lists, Node *variable, bool is_trainable);
// Makes them from the restored resource variables, unless `meta` has them. Call it before the
// object graph goes, since only that says which variables are trainable.
bool add_variable_lists(Graph *graph, Tree *meta, const Restored *restored);
