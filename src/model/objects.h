// The object graph of a TensorFlow 2 SavedModel. Servers run the signatures of the main graph, but
// tf.saved_model.load builds its own from the functions that this describes, so the two must agree.
#pragma once

#include "format/fields.h"
#include "format/tree.h"
#include "graph/graph.h"

// How the object graph describes one signature. Its members are NULL when it does not.
typedef struct {
  Body *function;
  Tree *bare;     // A SavedBareConcreteFunction.
  Tree *concrete; // A SavedConcreteFunction.
} SignatureObject;

SignatureObject objects_signature(const Graph *graph, Tree *meta, Str name);
// Forgets every signature but this one, and the functions that only those used.
bool objects_keep_signature(Tree *meta, Str name);
// Makes the objects use other functions: `substitutes` maps a function's name to a Body.
bool objects_substitute(Tree *meta, const Map *substitutes);
// Sets the shape of each TensorSpec with this name in a StructuredValue.
void structure_set_shape(Tree *structure, Str name, Str shape);
