// Names that the world outside the graph relies on: from --keep, a signature, a collection, the
// saver, an asset or a _Retval.
//
// Each has an anchor, a pseudo node that consumes the named node's values, so edits move it as they
// move any consumer. When a transaction ends and an anchor's values no longer come from a node of
// its name, an Identity of that name is put in.
#pragma once

#include "graph/graph.h"

typedef enum {
  KEEP_ASKED = 1 << 0, // By graph_keep.
  KEEP_SIGNATURE = 1 << 1,
  KEEP_COLLECTION = 1 << 2,
  KEEP_SAVER = 1 << 3,
  KEEP_ASSET = 1 << 4,
  KEEP_RETVAL = 1 << 5,
} KeepReason;

// Keeps "name" or "name:1" of the main graph. Inside a transaction, it is undone with the rest.
bool graph_keep(Graph *graph, Str spelling);
// The same for a node that callers may feed: see NODE_FED.
bool graph_keep_fed(Graph *graph, Str spelling);
// Gives up these reasons for keeping the node's name.
bool node_release(Graph *graph, Node *node, unsigned reasons);
// Why the node's name is kept; 0 when it is not.
unsigned node_keep_reasons(const Node *node);
// Appends the nodes that anchors with any of these reasons consume.
bool graph_kept_nodes(const Graph *graph, unsigned reasons, NodeList *nodes);

// Whether graph_keep, a signature or a _Retval says what the outputs are.
bool graph_outputs_are_known(const Graph *graph);
// While they are not, any node of the main graph that nothing uses may be one.
bool node_may_be_output(const Node *node);
