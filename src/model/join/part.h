// One of the models that are being joined. Private to this folder.
#pragma once

#include "model/join/join.h"
#include "model/signature.h"

// A variable that tf.saved_model.load gave as a Python object.
typedef struct {
  Str node;
  bool is_trainable;
} PythonVariable;

typedef struct {
  Graph *source;
  const char *label; // What messages call it.
  // In the joined graph its nodes, its state and its checkpoint's keys are called "SCOPE/name".
  Str scope;
  Str graph_def;
  Tree *meta; // With the names that its nodes have in the joined graph.
  Str signature_name;
  PythonVariable *variables;
  size_t variable_count;
} Part;

typedef struct {
  Arena *arena;
  Graph *graph; // The joined one.
  Tree *meta;
  Part *parts;
  size_t count;
} Joining;

// part.c: one for each of the request's documents. NULL on failure.
Part *parts_read(Arena *arena, const JoinRequest *request);
// "SCOPE/name", or "^SCOPE/name" for "^name".
Str scoped(Arena *arena, const Part *part, Str spelling);

// merge.c: appends a GraphDef that holds all the parts side by side, with nothing in common.
bool parts_merge(Arena *arena, const Part *parts, size_t count, Rope *out);

// connect.c: wires the parts together, and gives `meta` a signature of the ends that are left.
bool parts_connect(Joining *joining, const char *const *connections);

// startup.c: gives `meta` one saver, one initializer and one list of assets for all the parts.
bool parts_share_startup(Joining *joining);
