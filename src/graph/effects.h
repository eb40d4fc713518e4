// What running a node or a function does besides computing its results. This is finer than the
// registry's "stateful": dataset sources, readers and assertions are not state, and calls, conds,
// loops and dataset ops count by the functions that they run.
//
//   Effects effects = {.graph = graph};
//   const Node *cause = function_effect(&effects, function, EFFECT_RANDOM | EFFECT_OUTSIDE_STATE);
//   effects_free(&effects);
#pragma once

#include "graph/node.h"

typedef enum {
  // A legacy random op, whose state nothing else can reach, or an unseeded random dataset.
  EFFECT_RANDOM = 1 << 0,
  EFFECT_ADVANCES_GENERATOR = 1 << 1, // Draws from a tf.random.Generator.
  EFFECT_READS_TABLE = 1 << 2,
  EFFECT_READS_STATE = 1 << 3, // A variable or the clock.
  EFFECT_LOGS = 1 << 4,
  EFFECT_WRITES_STATE = 1 << 5,
  EFFECT_UNKNOWN = 1 << 6, // Python code, an unknown op or a missing function.

  EFFECT_ANY = (1 << 7) - 1,
  EFFECT_OUTSIDE_STATE = EFFECT_ANY & ~EFFECT_RANDOM,
} Effect;

// Each function is looked at once. Functions may be added later, but after a change to one that has
// been asked about, or to one that it calls, use effects_free: that leaves this empty and usable.
typedef struct {
  Graph *graph;
  VEC(struct FunctionEffects) functions; // By Body.id.
  BodyList callees;
} Effects;

// Each gives an op that is responsible for one of the `wanted` effects, however deep in calls it
// lies. NULL when there is none, and after an error.
const Node *function_effect(Effects *effects, const Body *function, unsigned wanted);
// An op in the functions that the node names.
const Node *callee_effect(Effects *effects, const Node *node, unsigned wanted);
// The same, or else the node itself.
const Node *node_effect(Effects *effects, const Node *node, unsigned wanted);

// Whether any function of the graph has one of these effects.
bool some_function_has_effect(Effects *effects, unsigned wanted);

// The node's one effect, or 0, leaving aside the functions that it names.
Effect node_own_effect(const Node *node);
// Whether a legacy random op has a seed.
bool random_op_is_seeded(const Node *node);
void effects_free(Effects *effects);
