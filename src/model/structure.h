// The StructuredValue messages that tell Python what a function takes and gives.
#pragma once

#include "model/objects.h"
#include "model/signature.h"

// Makes it a pair of no positional arguments and some keyword arguments. Gives the latter's dict.
Tree *structure_add_arguments(Tree *structure);
// Makes it the spec of a dense, sparse or composite tensor.
void structure_describe(Tree *structure, const SignatureTensor *tensor);
// Without an object graph, tf.saved_model.load fails on a ragged tensor whose spec gives the length
// of its rows. This takes such lengths out of a TypeSpecProto.
void type_spec_open_ragged_sizes(Tree *spec);

// Whether a function's arguments, or its results, have the keys, types and shapes of the signature.
bool structure_has_inputs(Tree *structure, const Signature *signature);
bool structure_has_outputs(Tree *structure, const Signature *signature);
// Whether an input of this shape accepts all that one of the former shape did.
bool shape_takes_all_of(Shape shape, Shape former);
// Appends the specs of its dense tensors, in the order in which Python flattens them.
bool structure_list_specs(Tree *structure, Trees *specs);
