// The object graph of a TensorFlow 2 SavedModel: the Python objects that tf.saved_model.load
// revives, and the functions that it calls in place of the main graph. See settle.h.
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

bool graph_has_objects(const Graph *graph);
SignatureObject objects_signature(const Graph *graph, Tree *meta, Str name);
// The SavedConcreteFunction that describes the function of this name, or NULL.
Tree *objects_concrete(Tree *meta, Str function);
// Appends the names of the signatures that Python has, as fields.
typedef VEC(Tree *) Trees;
bool objects_signature_names(Tree *meta, Trees *names);
// Gives the signature a new object, whose members are empty but for the function's name.
SignatureObject objects_replace_signature(Tree *meta, Str name, Body *function);
// Forgets the signatures that the MetaGraph lacks, and the functions that no object uses.
bool objects_forget_unused(Tree *meta);

// The objects, by id, that Python passes as a function's last arguments. NULL on failure.
uint64_t *objects_captured(Tree *concrete, size_t *count);
void objects_add_capture(Tree *concrete, uint64_t id);
// The objects by id. NULL on failure.
Tree **objects_list(Tree *meta, size_t *count);
// By the identifier that Python revives a user object from.
bool object_is_of_kind(Tree *object, const char *identifier);
// A list or a tuple.
bool object_is_sequence(Tree *object);
// Objects are known by their positions, so one that is dropped leaves an empty one in its place.
void object_make_empty(Tree *object);
// Makes the objects use other functions: `substitutes` maps a function's name to a Body.
bool objects_substitute(Tree *meta, const Map *substitutes);
// Sets the shape of each TensorSpec with this name in a StructuredValue.
void structure_set_shape(Tree *structure, Str name, Str shape);
