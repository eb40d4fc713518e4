// The nodes that one firing takes away and those that it puts there, with the values that both
// start from. Both are in the graph for as long as the firing is being verified.
#pragma once

#include "rewrite/matcher.h"
#include "rewrite/verify/trial.h"

enum { MOST_REGION_VALUES = 1024 };

// Where a firing began.
typedef struct {
  const Matcher *match;
  uint32_t first_new; // The id of the first node built for the match.
  size_t first_edit;
} FiringStart;

// One serves for many firings. Start it zeroed.
typedef struct {
  ValueList originals, replacements; // In pairs.
  NodeList nodes;                    // The constants among them.
  ValueList inputs;
  VEC(uint32_t) wiring;       // For each result and each edge, which node or input it comes from.
  size_t original_node_count; // Those that the originals need come first.
} Region;

static inline void region_clear(Region *region) {
  region->originals.count = region->replacements.count = 0;
}

static inline bool region_pair(Region *region, Context *context, Value original,
                               Value replacement) {
  return vec_push(context, &region->originals, original) &&
         vec_push(context, &region->replacements, replacement);
}

// Fills in the rest from the pairs. False, with no error, when it is too large.
bool region_gather(Region *region, FiringStart start);
void region_free(Region *region, Context *context);

// Appends bytes that are equal for regions with the same ops, attributes, constants and dtypes.
void region_key(Buffer *key, const Region *region);
// Appends what is known of the inputs' shapes and elements.
void region_key_shapes(Buffer *key, const Region *region);

// Whether the results follow element by element from the inputs, so that no shape can matter.
bool region_ignores_shapes(const Region *region);
// A trial of its two sides, whose finding lives in the arena.
Trial region_trial(Arena *arena, const Region *region, bool is_brief);
// What to sample for each input, in the arena. NULL on failure.
SampledInput *region_inputs(Arena *arena, const Region *region);

// Whether the interpreter has a way to run it, and running it twice gives the same.
bool node_is_reproducible(const Node *node);
