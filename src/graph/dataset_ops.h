// What the table of facts, and a node's own inputs, say about a tf.data op.
#pragma once

#include "graph/node.h"

static inline DatasetOp dataset_op_of(const Node *node) {
  return node->op->facts.dataset;
}

// Whether the op has any of these facts.
static inline bool dataset_op_has(DatasetOp op, unsigned facts) {
  return op.facts & facts;
}

static inline bool dataset_op_gives_dataset(DatasetOp op) {
  return op.kind != STAGE_NONE && !dataset_op_has(op, DATASET_SINK);
}

static inline bool node_gives_dataset(const Node *node) {
  return dataset_op_gives_dataset(dataset_op_of(node));
}

// Whether a live node, in any body, is of this kind.
bool graph_has_stage(const Graph *graph, StageKind kind);

// Adds a custom op, with the facts that these imply. Fails with STATUS_USAGE when they contradict
// each other, or when the op is TensorFlow's own.
bool dataset_op_declare(Context *context, OpRegistry *registry, Str op, unsigned facts);

// For a DATASET_RANDOM node: whether it has seeds, and they are not both the constant 0.
bool dataset_is_seeded(const Node *node);
// Whether each iterator of this node takes the next seeds of a sequence that may be fixed.
bool dataset_reseeds(const Node *node);
bool graph_has_reseeding_stage(const Graph *graph);
// For a DATASET_STORES node: false when its path is empty, which means memory.
bool dataset_uses_files(const Node *node);
