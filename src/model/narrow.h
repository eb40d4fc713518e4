// Reducing a model to what its outputs need.
#pragma once

#include "format/fields.h"
#include "format/tree.h"
#include "graph/node.h"
#include "model/initializers.h"

// What a plain graph calls the node that runs its initializers.
#define INITIALIZER_NAME "init_all_tables"

// What a model does before it serves: its saver restores a checkpoint, and then its initializers
// fill its tables. Appends the nodes that start each.
bool meta_restorers(const Graph *graph, Tree *meta, NodeList *nodes);
bool meta_initializers(const Graph *graph, Tree *meta, NodeList *nodes);
// Whether the loaders of a SavedModel would find an op to run after the saver.
bool meta_has_main_op(Tree *meta);
void meta_set_main_op(Tree *meta, Str name);

#define GLOBAL_VARIABLES STR("variables")
// No saver restores these, which start afresh in each session.
#define LOCAL_VARIABLES STR("local_variables")
// Appends the variables that a collection lists.
bool meta_variables(const Graph *graph, Tree *meta, Str collection, NodeList *nodes);

// Drops the collections that only training uses.
void meta_drop_training(Tree *meta);
// Drops those, and the other signatures.
bool meta_keep_signature(Graph *graph, Tree *meta, Str name);
// Drops the object graph, so that tf.saved_model.load runs the main graph as a server does.
void meta_drop_objects(Tree *meta);
// Drops the saver, the object graph and the collections that do not serve the initializers.
void meta_drop_checkpoint(Tree *meta);
// For a model that becomes a plain graph. If its outputs need the initializers, those get a kept
// name, and the assets go into the graph. `needs_checkpoint` says whether the outputs, or those
// initializers, use state that the saver restores.
bool meta_unwrap(Graph *graph, Tree *meta, bool *needs_checkpoint);
// Stores the MetaGraph, and then removes the nodes and functions that it no longer needs.
bool meta_store_and_sweep(Graph *graph, const Tree *meta, bool keeps_gradients);
