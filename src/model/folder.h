// The state of fold_constants: what it knows of each node, and how much the constants may grow.
#pragma once

#include "eval/store.h"
#include "graph/buffers.h"

typedef struct {
  // It runs whenever its body does, and nothing with an effect leads to it. So a constant that
  // stands for its shape need not wait for it.
  bool is_plain;
  // For a constant that the pass has made.
  TensorStore *store;
  size_t charged_size;
} FoldFacts;

typedef struct {
  Graph *graph;
  Arena scratch; // For one node.
  VEC(FoldFacts) facts;
  Overwritten overwritten;
  size_t allowance; // The bytes by which the constants may still grow.
} Folder;

// Works out `is_plain`, after that of the node's inputs.
void folder_classify(Folder *folder, const Node *node);

typedef struct {
  Node *node;
  const Tensor *inputs;  // One that is not a constant has no dtype.
  const Tensor *outputs; // Their elements lie in an input, or else in `store` if there is one.
  size_t output_count;
  TensorStore *store;
} Fold;

// The most bytes that the node's results may take.
size_t folder_size_limit(const Folder *folder, const Node *node, const Tensor *inputs);
// Puts constants in the node's place, unless they take more than that.
void folder_replace(Folder *folder, const Fold *fold);
// Removes a node that has lost a use, if that was its last.
void folder_discard(Folder *folder, Node *node);
// Hands the elements of the surviving constants to the graph, and frees the rest.
void folder_finish(Folder *folder);
