// What running a node or a function does besides computing its results: the Effect of its op's row.
// Calls, conds, loops and dataset ops count by the functions that they run.
//
//   Effects effects = {.graph = graph};
//   const Node *cause = function_effect(&effects, function, EFFECT_RANDOM | EFFECT_OUTSIDE_STATE);
//   effects_free(&effects);
#pragma once

#include "graph/node.h"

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
// Whether its results follow from its inputs alone and it does nothing else. A node that names a
// function is not, as only node_effect looks into those.
bool node_is_pure(const Node *node);
// Whether an input is a reference to a TensorFlow 1 variable, which it reads at the time it runs.
bool node_reads_reference(const Node *node);
// Whether a legacy random op has a seed.
bool random_op_is_seeded(const Node *node);
void effects_free(Effects *effects);
