// Every edit happens inside a transaction, and transactions nest.
//
//   Transaction step = graph_begin(graph);
//   ...edits...
//   return graph_end(graph, step);
#pragma once

#include "graph/graph.h"

typedef struct {
  size_t edit_count, suspect_count;
  uint32_t node_count; // A node with this id or a larger one was made in the transaction.
  const struct Diagnostic *diagnostics;
  bool edits_keep_shapes, edits_are_standard;
} Transaction;

Transaction graph_begin(Graph *graph);
// Checks the edits and keeps them. When the check fails or an error is pending, it undoes them and
// returns false. The search for new cycles waits for the outermost transaction.
bool graph_end(Graph *graph, Transaction transaction);
// The same, but inside another transaction it leaves the checks to that one.
bool graph_merge(Graph *graph, Transaction transaction);
// Ends it by undoing its edits, which cannot fail. Unless the pending error is a real one and no
// decline, its diagnostics are withdrawn too.
void graph_rollback(Graph *graph, Transaction transaction);
// Does all that ending the outermost transaction would, but leaves `transaction` open, so that it
// can still be undone.
bool graph_verify_edits(Graph *graph, Transaction transaction);

// Puts what the edits since the last call have wired into a TensorFlow 1 loop or branch in that
// frame or branch. Each step calls it, as does graph_verify_edits.
bool graph_tie_to_frames(Graph *graph);

// The open transactions' edits, for a worklist: the node that edit `index` changed, added or
// removed, or NULL. If it took an input away, `former_producer` is where that came from; a
// removed node still lists the inputs that it had.
size_t graph_edit_count(const Graph *graph);
Node *graph_edited_node(const Graph *graph, size_t index, Node **former_producer);

// Whether anything differs from what was loaded.
bool graph_is_changed(const Graph *graph);
