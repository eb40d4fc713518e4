#include "graph/transaction.h"

#include "base/diagnostics.h"
#include "graph/function.h"
#include "graph/internal.h"
#include "graph/journal.h"

static const char *locate(Graph *graph) {
  char place[512] = "";
  if (graph->locate) graph->locate(graph->locate_data, place, sizeof place);
  return place[0] ? arena_copy(&graph->journal->saved, str_from(place)).data : NULL;
}

bool suspect_new(Node *node, unsigned excused_faults) {
  Graph *graph = node->body->graph;
  if ((node->flags & NODE_SUSPECT) || graph->journal->depth == 0) return true;
  Suspect entry = {node, excused_faults, locate(graph)};
  if (!vec_push(graph->context, &graph->journal->suspects, entry)) return false;
  node->flags |= NODE_SUSPECT;
  return true;
}

bool suspect(Node *node) {
  return (node->flags & NODE_SUSPECT) || suspect_new(node, node_verify(node, NULL, NULL));
}

bool node_is_new(const Node *node) {
  const Journal *journal = node->body->graph->journal;
  return journal->depth && node->id >= journal->first_new_node;
}

static void forget_suspects(Journal *journal, size_t count) {
  while (journal->suspects.count > count)
    vec_pop(&journal->suspects).node->flags &= ~(uint32_t)NODE_SUSPECT;
}

static bool check_suspects(Graph *graph, size_t first) {
  Journal *journal = graph->journal;
  for (size_t i = first; i < journal->suspects.count && keep_going(graph->context); i++) {
    Suspect entry = journal->suspects.items[i];
    if (!node_is_live(entry.node) || entry.node->body->is_removed) continue;
    bool is_sound = check_sound(entry.node, entry.excused_faults) &&
                    (!(entry.node->flags & NODE_ANCHOR) || anchor_settle(entry.node));
    if (!is_sound && entry.place) fail_within(graph->context, "%s", entry.place);
  }
  forget_suspects(journal, first);
  return !failed(graph->context);
}

typedef struct {
  Map changed; // The names of the functions that were removed or given another signature.
  bool is_found;
} CallerSearch;

static void look_for_changed(void *data, Str name) {
  CallerSearch *search = data;
  search->is_found |= map_find(&search->changed, name) != NULL;
}

static Body *function_with_new_contract(const Graph *graph, const Edit *edit) {
  if (edit->kind == EDIT_REMOVE_FUNCTION) return edit->old;
  const Node *port = edit_node(graph, edit);
  if (!port || !(port->flags & (NODE_ARGUMENT | NODE_RESULT)) ||
      (port->flags & NODE_CONTROL_RESULT))
    return NULL;
  bool is_changed = edit->kind == EDIT_ADD_NODE || edit->kind == EDIT_UNLIST ||
                    (edit->kind == EDIT_FLAGS && (port->flags & NODE_RETYPED));
  return is_changed ? port->body : NULL;
}

static bool check_caller(const Node *node, CallerSearch *search) {
  search->is_found = false;
  node_visit_functions(node, look_for_changed, search);
  if (!search->is_found) return true;
  if (!node->op->def && map_find(&search->changed, node->op->name) && !node_call_target(node))
    return node_fail(node, STATUS_FAILED, "its function was removed");
  return check_sound(node, ~(unsigned)CALL_FAULTS);
}

// Nothing leads from a function to its callers, so one search serves all the functions that
// changed.
static bool check_callers(Graph *graph, Transaction transaction) {
  if (graph->bodies.count == 1) return true;
  CallerSearch search = {0};
  for (size_t i = transaction.edit_count; i < graph->journal->edits.count; i++) {
    const Body *function = function_with_new_contract(graph, &graph->journal->edits.items[i]);
    if (!function || function->header->id >= transaction.node_count) continue;
    map_entry(graph->context, &search.changed, function->name);
    if (function->in_object_graph && !graph->meta_is_changed)
      fail(graph->context, STATUS_FAILED,
           "the signature of function %s cannot change: the SavedModel's object graph describes it",
           QUOTED(function->name));
  }
  for (uint32_t id = 0; search.changed.entries.count && id < graph->node_count; id++) {
    const Node *node = graph_node_by_id(graph, id);
    if (!keep_going(graph->context)) break;
    if (node_is_live(node) && !node_is_pseudo(node) && !node->body->is_removed)
      check_caller(node, &search);
  }
  map_free(graph->context, &search.changed);
  return !failed(graph->context);
}

Transaction graph_begin(Graph *graph) {
  Journal *journal = graph->journal;
  graph_refresh_ops(graph);
  if (journal->depth++ == 0) journal->first_new_node = journal->tied_nodes = graph->node_count;
  return (Transaction){.edit_count = journal->edits.count,
                       .suspect_count = journal->suspects.count,
                       .node_count = graph->node_count,
                       .diagnostics = graph->context->diagnostics,
                       .edits_keep_shapes = graph->edits_keep_shapes,
                       .edits_are_standard = graph->edits_are_standard};
}

static void leave(Graph *graph, Transaction transaction) {
  graph->edits_keep_shapes = transaction.edits_keep_shapes;
  graph->edits_are_standard = transaction.edits_are_standard;
  if (--graph->journal->depth == 0) journal_clear(graph);
}

void graph_rollback(Graph *graph, Transaction transaction) {
  Context *context = graph->context;
  forget_suspects(graph->journal, transaction.suspect_count);
  journal_undo(graph, transaction.edit_count);
  if (!failed(context) || context->status == STATUS_DECLINED)
    diagnostics_withdraw(context, transaction.diagnostics);
  leave(graph, transaction);
}

bool graph_verify_edits(Graph *graph, Transaction transaction) {
  return graph_tie_to_frames(graph) && check_suspects(graph, transaction.suspect_count) &&
         check_callers(graph, transaction) && check_new_cycles(graph, transaction.edit_count) &&
         forget_outdated_shapes(graph, transaction.edit_count);
}

bool graph_end(Graph *graph, Transaction transaction) {
  bool is_sound = graph->journal->depth == 1 ? graph_verify_edits(graph, transaction)
                                             : check_suspects(graph, transaction.suspect_count);
  if (is_sound)
    leave(graph, transaction);
  else
    graph_rollback(graph, transaction);
  return is_sound;
}

bool graph_merge(Graph *graph, Transaction transaction) {
  if (graph->journal->depth == 1 || failed(graph->context)) return graph_end(graph, transaction);
  leave(graph, transaction);
  return true;
}

size_t graph_edit_count(const Graph *graph) {
  return graph->journal->edits.count;
}

Node *graph_edited_node(const Graph *graph, size_t index, Node **former_producer) {
  const Edit *edit = &graph->journal->edits.items[index];
  *former_producer = edit->kind == EDIT_SET_EDGE || edit->kind == EDIT_POP_EDGE ? edit->old : NULL;
  return edit_node(graph, edit);
}
