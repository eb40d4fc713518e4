// A TensorFlow 2 SavedModel has two entrances to each signature: servers run a part of the main
// graph, and tf.saved_model.load calls a function. They agree when the main graph only calls that
// function, or when the function is a copy of that part.
#pragma once

#include "model/objects.h"
#include "model/signature.h"
#include "shapes/problems.h"

typedef enum {
  ENTRANCES_AGREE,
  ENTRANCES_DIFFER,
  ENTRANCES_UNRELATED, // They are separate computations, which may or may not give the same.
} Agreement;

typedef struct {
  Agreement agreement;
  const char *reason; // Unless they agree. It completes "signature 's' ...".
  const Node *node;   // Where the main graph departs from the function, if that is known.
  // When they agree: the objects that the function captures, and the values of the main graph that
  // stand for them. A capture that the function does not use may have no value.
  const uint64_t *captured_objects;
  const Value *captured_values;
  size_t capture_count;
} Entrances;

// The result lives in the MetaGraph's arena.
Entrances entrances_compare(Graph *graph, Tree *meta, const Signature *signature);
// Whether the value could be the main graph's counterpart of this object.
bool value_may_stand_for(Value value, Tree *object);

// Tells `handler` of each signature whose entrances do not agree.
bool graph_find_split_entrances(Graph *graph, ProblemHandler handler, void *data);
