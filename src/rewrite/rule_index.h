// Finds the rules that could match at a node, from its op and those of its inputs.
// It leaves out the rules that need an op which the graph lacks, until a node gets that op.
#pragma once

#include "rewrite/rule.h"

typedef struct {
  uint32_t rule;
  uint32_t input_ops; // The ops that the inputs must include, as op_bit gives them.
} Candidate;

typedef struct {
  const Candidate *items; // In the order of the rules.
  size_t count;
} Candidates;

// Start with the first four members, and end with arena_free.
typedef struct {
  Graph *graph;
  const Rule *rules;
  size_t rule_count;
  Arena arena;

  // By Op.id, and then one for all later ops.
  Candidates *by_op;
  bool *is_awaited; // Whether a node with this op might bring in a rule.
  size_t op_count;
  size_t indexed_count; // Of the rules.
} RuleIndex;

bool rule_index_build(RuleIndex *index);

// For each node that is added or edited.
static inline bool rule_index_notice(RuleIndex *index, const Node *node) {
  return node->op->id >= index->op_count || !index->is_awaited[node->op->id] ||
         rule_index_build(index);
}

static inline Candidates rule_index_find(const RuleIndex *index, const Node *node) {
  return index->by_op[node->op->id < index->op_count ? node->op->id : index->op_count];
}

static inline uint32_t op_bit(const Op *op) {
  return (uint32_t)1 << op->id % 32;
}
