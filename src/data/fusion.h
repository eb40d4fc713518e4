// What the passes that fuse the functions of neighbouring stages have in common.
#pragma once

#include "data/stage.h"
#include "graph/call_graph.h"
#include "graph/effects.h"

typedef struct {
  Graph *graph;
  Effects effects;
  CallGraph calls;
  NodeList chain;     // Stages, each the only consumer of the one before.
  BodyList functions; // One for each of them.
  BodyList replaced;
  Map made; // From a list of functions to the one that was made of them.
  Arena arena;
} Fusion;

typedef struct {
  StageKind first_kind, later_kind; // Of the stage that starts a chain, and of the others.
  size_t longest;
  // Whether the first stage, with its function, may be fused with the second, which it feeds.
  bool (*joins)(Fusion *fusion, Node *const stages[2], Body *const functions[2]);
  // Makes one function of the chain's, which are two or more.
  Body *(*combine)(Fusion *fusion);
  void (*rewire)(Fusion *fusion, const Body *combined);
} FusionRule;

// Fuses each longest chain in one go, so that no function is copied twice.
bool fusion_run(Graph *graph, const FusionRule *rule);

// Whether the stages have one op, and work with the same threads and in the same order.
bool stages_are_alike(const Node *first, const Node *second);
// Gives `stage`, which is one of the chain, the chain's input and all its captured inputs. The
// stages before it go.
void fusion_gather_inputs(Fusion *fusion, Node *stage);
