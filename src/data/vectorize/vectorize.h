// Turns as much of a map's function as it can into a function on batches.
#pragma once

#include "graph/effects.h"

typedef struct {
  Effects *effects;
  unsigned obstacles;     // The effects that keep a node from running once for a whole batch.
  int64_t most_per_value; // No larger value is batched, counted in its elements.
  size_t inlined_node_count;
  VEC(bool) has_state; // For inline_call. The caller frees it.
} Vectorizer;

typedef struct {
  Body *per_element; // What must run before the batch is made, or NULL if nothing must.
  Body *per_batch;   // NULL when nothing is gained.
  bool may_fail;     // Whether that may raise an error.
  bool shrinks;      // Whether it gives fewer numbers than it takes.
} Vectorized;

// `shapes` lists those of the element's parts, which are the function's first arguments. Both new
// functions take its other arguments too. The function stays as it is.
Vectorized vectorize(Vectorizer *vectorizer, const Body *function, Attr shapes);
