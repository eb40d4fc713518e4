// Which tensor of a checkpoint each variable gets. The model's saver says so, for TensorFlow 1 and
// 2 alike: it assigns to each variable one output of a RestoreV2, whose inputs name the tensors.
#pragma once

#include "graph/node.h"
#include "graph/variables.h"

typedef struct {
  Str key;        // No data when the saver does not restore the variable.
  Str slice;      // As in "10 4 0,5:-", for a part of a partitioned variable. Otherwise empty.
  Value override; // A constant that the model's initializers assign after the saver has run.
} Restored;

// An entry for each node id. `restorers` are the nodes that start the saver. NULL on failure.
Restored *find_restored(Arena *arena, Graph *graph, const NodeList *restorers);
// Finds each variable's `override`.
bool find_overrides(Graph *graph, Restored *restored, const NodeList *initializers);
// The variable's value, as its graph's checkpoint and edits have it. It borrows the checkpoint's
// numbers, which last as long as the document. Fails unless they fit the variable.
bool read_restored(Arena *arena, const Node *variable, Restored restored, Tensor *tensor);
// What a new checkpoint is to hold under `key`.
bool stored_item(Arena *arena, CheckpointItem *item, Str key, StoredTensor stored);
