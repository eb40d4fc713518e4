// Sums up what the open transactions' edits have done.
#include "graph/internal.h"
#include "graph/journal.h"
#include "graph/transaction.h"

static void count_function_edit(Changes *changes, const Edit *edit, Transaction transaction) {
  const Body *function = edit->old;
  bool is_new = function->header->id >= transaction.node_count;
  if (edit->kind == EDIT_ADD_FUNCTION) changes->functions_added += !function->is_removed;
  if (edit->kind == EDIT_REMOVE_FUNCTION) changes->functions_removed += !is_new;
}

// For a node's last edit. The edit tells nearly all, which spares a trip to the node's memory.
static void count_node(Changes *changes, const Edit *edit, Transaction transaction) {
  bool is_new = edit->node_id >= transaction.node_count;
  bool was_removed = edit->kind != EDIT_ADD_NODE && (edit->old_flags & NODE_REMOVED);
  if (edit->old_flags & NODE_PSEUDO)
    changes->nodes_changed += !is_new;
  else if (edit->kind == EDIT_REMOVE_NODE || was_removed)
    changes->nodes_removed += !is_new;
  else
    *(is_new ? &changes->nodes_added : &changes->nodes_changed) += 1;
}

static bool changes_node(const Graph *graph, const Edit *edit) {
  if (edit->node_id == NO_NODE || edit->kind == EDIT_FLAGS || (edit->old_flags & NODE_ANCHOR))
    return false;
  return graph->bodies.count == 1 || !edit_node(graph, edit)->body->is_removed;
}

static bool cover_nodes(Graph *graph) {
  Journal *journal = graph->journal;
  while (journal->counted.count <= graph->node_count / 64)
    if (!vec_push(graph->context, &journal->counted, 0)) return false;
  return true;
}

static Changes count_changes(Graph *graph, Transaction transaction) {
  Changes changes = {0};
  const Edit *edits = graph->journal->edits.items;
  size_t first = transaction.edit_count, end = graph->journal->edits.count;
  if (first == end || !cover_nodes(graph)) return changes;
  uint64_t *counted = graph->journal->counted.items;
  for (size_t i = end; i-- > first;) {
    const Edit *edit = &edits[i];
    if (edit->kind == EDIT_ADD_FUNCTION || edit->kind == EDIT_REMOVE_FUNCTION)
      count_function_edit(&changes, edit, transaction);
    if (edit->kind == EDIT_ORDER) changes.nodes_changed += edit->index;
    uint64_t bit = UINT64_C(1) << edit->node_id % 64;
    if (!changes_node(graph, edit) || (counted[edit->node_id / 64] & bit)) continue;
    counted[edit->node_id / 64] |= bit;
    count_node(&changes, edit, transaction);
  }
  if (end - first > graph->journal->counted.count)
    memset(counted, 0, graph->journal->counted.count * sizeof *counted);
  else
    for (size_t i = first; i < end; i++)
      if (edits[i].node_id != NO_NODE) counted[edits[i].node_id / 64] = 0;
  return changes;
}

// A step that only runs another asks the same question again.
Changes graph_changes(Graph *graph, Transaction transaction) {
  Tally *last = &graph->journal->last_tally;
  if (last->version == graph->version && last->first_edit == transaction.edit_count &&
      last->first_node == transaction.node_count &&
      transaction.edit_count < graph_edit_count(graph))
    return last->changes;
  Changes changes = count_changes(graph, transaction);
  if (!failed(graph->context))
    *last = (Tally){graph->version, transaction.edit_count, transaction.node_count, changes};
  return changes;
}

bool graph_is_changed(const Graph *graph) {
  for (size_t i = 0; i < graph->bodies.count; i++)
    if (body_is_changed(graph->bodies.items[i])) return true;
  return graph->meta_is_changed;
}
