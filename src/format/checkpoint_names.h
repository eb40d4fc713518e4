// Finds a checkpoint's tensors by what a model calls its variables. TensorFlow 1 uses that name as
// the key. TensorFlow 2 uses the path through the Python objects, and lists the names apart.
#pragma once

#include "base/map.h"
#include "format/checkpoint.h"

// The entry in which TensorFlow 2 describes its objects.
#define OBJECT_GRAPH_KEY STR("_CHECKPOINTABLE_OBJECT_GRAPH")
// That TrackableObjectGraph. Empty when there is none, and on failure.
Str checkpoint_objects(Checkpoint *checkpoint);

typedef struct {
  Checkpoint *checkpoint;
  Map objects; // From a key to the number of its object.
  // Each of these leads to a Str, which has no data where several tensors have a claim.
  Map names;    // From a key.
  Map keys;     // From a name, or from a key without its first object, as in "model/".
  Map averages; // From a variable's name to the key of its moving average.
} CheckpointNames;

// `checkpoint` may be NULL. The result borrows from it and from the arena.
bool checkpoint_names_read(Arena *arena, CheckpointNames *names, Checkpoint *checkpoint);
void checkpoint_names_free(Context *context, CheckpointNames *names);
// No data unless the map has just one answer.
Str checkpoint_names_get(const Map *map, Str text);
// The key of the tensor that has this key or this name. No data when there is none.
Str checkpoint_find_key(const CheckpointNames *names, Str text);
