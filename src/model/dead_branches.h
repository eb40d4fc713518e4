// Which nodes of a body with TensorFlow 1 branches never run, because a Switch's predicate is
// known.
#pragma once

#include "graph/buffers.h"

typedef struct {
  const Tensor *value; // What it passes on whenever it runs, if that is small and known.
  int32_t side;        // Of a Switch that is decided: the output that it takes.
  bool is_decided, is_dead;
} Fate;

// Fills in `fates`, by node id, for a body's nodes in `order`, each after its inputs.
bool find_fates(Arena *arena, Fate *fates, const NodeList *order, const Overwritten *overwritten);

static inline bool value_is_dead(const Fate *fates, Value value) {
  const Fate *fate = &fates[value.node->id];
  return fate->is_dead || (fate->is_decided && value.port >= 0 && value.port != fate->side);
}
