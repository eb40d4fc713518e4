// Changing a model's signatures. tf.saved_model.load follows by itself: see settle.h.
#pragma once

#include "model/signature.h"

// A value of the main graph under a key.
typedef struct {
  Str key;
  Value value;
} SignatureEnd;

// One side of a signature. Without `items`, that side stays as it is.
typedef struct {
  const SignatureEnd *items;
  size_t count;
} SignatureEnds;

// Adds the signature, or replaces it. Without inputs, it takes the placeholders that its outputs
// need, under the keys that they have in any signature, or else under their names.
bool signature_set(Graph *graph, Str name, SignatureEnds inputs, SignatureEnds outputs);
// Renames them all at once, among the inputs and the outputs.
bool signature_rename_keys(Graph *graph, Str name, const Str *from, const Str *to, size_t count);
// Takes the node out of every signature's inputs, so that it no longer counts as fed.
bool signatures_drop_input(Graph *graph, const Node *node);

// The name of the parameter that Python makes of an input's key. No data on failure.
Str python_parameter(Arena *arena, Str key);
