// When each node of a body with TensorFlow 1 control flow runs: in which loop, and on which side of
// which Switch. There a control edge does more than order two nodes. It also passes this on.
#pragma once

#include "graph/node.h"

// NULL stands for "whenever the body runs".
typedef struct Condition Condition;

// Start with the first two members.
typedef struct {
  Graph *graph;
  Arena arena;
  const Condition **of_nodes; // By node id.
  Map known;
} Conditions;

// `order` has a body's nodes, each after its inputs.
bool conditions_find(Conditions *conditions, const NodeList *order);
// What the node's data inputs ask for, leaving its control inputs aside.
const Condition *condition_of_data(Conditions *conditions, const Node *node);
// Whether `node` is sure to run where this holds.
bool condition_lets_run(const Conditions *conditions, const Condition *condition, const Node *node);
// The condition under which the node runs.
const Condition *condition_of(const Conditions *conditions, const Node *node);
// A node that this one depends on, as early as can be found, which runs just when it does. It may
// be the node itself.
Node *earliest_under_same_condition(const Conditions *conditions, Node *node);
void conditions_free(Conditions *conditions);
