// Works out from the journal what a comparison with the earlier graph would find.
#include "graph/changes.h"

#include "graph/internal.h"
#include "graph/journal.h"

// What the edits did to one node.
enum {
  WAS_REMOVED = 1 << 0,
  WAS_RENAMED = 1 << 1,
  WAS_ALTERED = 1 << 2, // In its op, device or attributes.
  WAS_REWIRED = 1 << 3,
  IS_PSEUDO = 1 << 4,
  TAKES_OLD_NAME = 1 << 5,
  IS_LISTED = 1 << 6,
};

// What a renamed or rewired node had before.
typedef struct Former {
  const Str *name;
  Value *inputs; // The data inputs, then the control inputs.
  size_t input_count;
} Former;

typedef struct {
  Graph *graph;
  Transaction transaction;
  Changes changes;
  Arena scratch;
  uint8_t *marks; // By node id.
  Map changed_functions;
  VEC(uint32_t) listed;  // The ids of the nodes that have marks.
  bool names_have_moved; // A node was added or renamed, so an edit may leave the text as it was.
  Former **formers;      // By node id, if names have moved.
} Count;

static void mark(Count *count, uint32_t id, unsigned marks) {
  if (count->marks[id] || vec_push(count->graph->context, &count->listed, id))
    count->marks[id] |= (uint8_t)(marks | IS_LISTED);
}

static bool is_old(const Count *count, const Node *node) {
  return node->id < count->transaction.node_count;
}

static bool body_is_old(const Count *count, const Body *body) {
  return !body->header || is_old(count, body->header);
}

static Str old_name(const Count *count, const Node *node) {
  const Former *former = count->formers[node->id];
  return former && former->name ? *former->name : node->name;
}

// For a node that has been marked. NULL on failure.
static Former *former_of(Count *count, const Node *node) {
  Former **former = &count->formers[node->id];
  if (!*former && !failed(count->graph->context)) *former = ARENA_NEW(&count->scratch, Former, 1);
  return *former;
}

static bool copy_inputs(Count *count, Former *former, const Node *node) {
  // Room for edges is never given back, so this is as many as the node has ever had.
  size_t room = edits_if_any(node) ? node->edits->edge_capacity : 0;
  if (room < node_edge_count(node)) room = node_edge_count(node);
  former->inputs = ARENA_NEW(&count->scratch, Value, room + 1);
  former->input_count = node_edge_count(node);
  for (size_t i = 0; former->inputs && i < former->input_count; i++)
    former->inputs[i] = edge_value(&node->inputs[i]);
  return former->inputs != NULL;
}

static void take_back_edge(Count *count, const Edit *edit) {
  const Node *node = edit_node(count->graph, edit);
  Former *former = former_of(count, node);
  if (!former || (!former->inputs && !copy_inputs(count, former, node))) return;
  if (edit->kind == EDIT_PUSH_EDGE)
    former->input_count--;
  else
    former->inputs[edit->kind == EDIT_POP_EDGE ? former->input_count++ : edit->index] =
        (Value){edit->old, edit->old_port};
}

static void take_back_name(Count *count, const Edit *edit) {
  const Node *node = edit_node(count->graph, edit);
  Former *former = former_of(count, node);
  if (former) former->name = edit_saved_bytes(edit);
  mark(count, node->id, WAS_RENAMED);
  EACH_USE (use, node)
    if (!(use->consumer->flags & NODE_ANCHOR))
      mark(count, use->consumer->id, node_is_pseudo(use->consumer) ? IS_PSEUDO : 0);
}

static void note_graph_edit(Count *count, const Edit *edit) {
  Changes *changes = &count->changes;
  const Body *function = edit->old;
  if (edit->kind == EDIT_ADD_FUNCTION)
    changes->functions[CHANGE_ADDED] += !function->is_removed;
  else if (edit->kind == EDIT_REMOVE_FUNCTION)
    changes->functions[CHANGE_REMOVED] += body_is_old(count, function);
  else if (edit->kind == EDIT_ORDER)
    changes->moved_nodes += edit->index;
  else
    changes->has_others |= edit_saved_address(edit) != &count->graph->output_anchors;
}

// Edits come here latest first. Most tell enough to spare a trip to the node's memory.
static void note_edit(Count *count, const Edit *edit) {
  if (edit->node_id == NO_NODE) note_graph_edit(count, edit);
  if (edit->node_id == NO_NODE || edit->kind == EDIT_FLAGS || (edit->old_flags & NODE_ANCHOR))
    return;
  unsigned marks = edit->old_flags & NODE_PSEUDO ? IS_PSEUDO : 0;
  if (edit->kind == EDIT_REMOVE_NODE) marks |= WAS_REMOVED;
  if (edit->kind == EDIT_SAVE || edit->kind == EDIT_SET_OP) marks |= WAS_ALTERED;
  if (edit->kind == EDIT_SET_EDGE || edit->kind == EDIT_PUSH_EDGE || edit->kind == EDIT_POP_EDGE)
    marks |= WAS_REWIRED;
  mark(count, edit->node_id, marks);
  if (edit->node_id >= count->transaction.node_count) return;
  if (edit->kind == EDIT_RENAME) take_back_name(count, edit);
  if ((marks & WAS_REWIRED) && count->names_have_moved) take_back_edge(count, edit);
}

static bool has_same_inputs(const Count *count, const Node *before, const Node *after) {
  const Former *former = count->formers[before->id];
  bool is_rewired = former && former->inputs;
  if ((is_rewired ? former->input_count : node_edge_count(before)) != node_edge_count(after))
    return false;
  for (uint32_t i = 0; i < node_edge_count(after); i++) {
    Value was = is_rewired ? former->inputs[i] : edge_value(&before->inputs[i]);
    if (was.port != after->inputs[i].port ||
        !str_equal(old_name(count, was.node), after->inputs[i].producer->name))
      return false;
  }
  return true;
}

static bool has_attrs_of(const Node *node, const Node *other) {
  NamedAttr attr;
  for (AttrCursor cursor = attr_cursor(other); attr_cursor_next(&cursor, &attr);)
    if (!attr_equal(node_context(node), attr.value, node_attr(node, attr.name))) return false;
  return true;
}

// `after` has the name that `before` had, and may be the same node.
static bool is_unchanged(const Count *count, const Node *before, const Node *after) {
  if ((count->marks[before->id] & WAS_ALTERED) || before->op != after->op ||
      !has_same_inputs(count, before, after))
    return false;
  return before == after || (str_equal(node_device(before), node_device(after)) &&
                             has_attrs_of(before, after) && has_attrs_of(after, before));
}

static bool has_new_name(const Count *count, const Node *node) {
  return !is_old(count, node) || (count->marks[node->id] & WAS_RENAMED);
}

// What became of the name that an old node had. CHANGE_COUNT stands for nothing.
static Change change_of_name(Count *count, uint32_t id) {
  unsigned marks = count->marks[id];
  if (!count->names_have_moved) {
    if (marks & WAS_REMOVED) return CHANGE_REMOVED;
    return marks & (WAS_ALTERED | WAS_REWIRED) ? CHANGE_CHANGED : CHANGE_COUNT;
  }
  const Node *node = graph_node_by_id(count->graph, id), *holder = node;
  if (marks & (WAS_REMOVED | WAS_RENAMED)) {
    holder = names_find(count->graph, node_name_table(node), old_name(count, node));
    if (!holder || (node->flags & NODE_DUPLICATE) || !has_new_name(count, holder))
      return CHANGE_REMOVED;
    count->marks[holder->id] |= TAKES_OLD_NAME;
  }
  return is_unchanged(count, node, holder) ? CHANGE_COUNT : CHANGE_CHANGED;
}

static void count_change(Count *count, uint32_t id, Change change) {
  const Graph *graph = count->graph;
  const Body *body = graph->bodies.count == 1 ? graph->main : graph_node_by_id(graph, id)->body;
  if (change == CHANGE_COUNT || body->is_removed || !body_is_old(count, body)) return;
  count->changes.nodes[change] += !(count->marks[id] & IS_PSEUDO);
  if (body_is_function(body)) map_entry(graph->context, &count->changed_functions, body->name);
}

static void count_nodes(Count *count) {
  uint32_t first_new = count->transaction.node_count;
  for (size_t i = 0; i < count->listed.count; i++) {
    uint32_t id = count->listed.items[i];
    if (id < first_new) count_change(count, id, change_of_name(count, id));
  }
  for (size_t i = 0; count->names_have_moved && i < count->listed.count; i++) {
    uint32_t id = count->listed.items[i];
    unsigned marks = count->marks[id];
    if ((id >= first_new || (marks & WAS_RENAMED)) && !(marks & (WAS_REMOVED | TAKES_OLD_NAME)))
      count_change(count, id, CHANGE_ADDED);
  }
  count->changes.functions[CHANGE_CHANGED] = count->changed_functions.entries.count;
}

static Changes count_changes(Graph *graph, Transaction transaction) {
  Context *context = graph->context;
  Journal *journal = graph->journal;
  if (!vec_extend(context, &journal->counted, graph->node_count + 1)) return (Changes){0};
  Count count = {graph, transaction, .scratch.context = context, .marks = journal->counted.items,
                 .names_have_moved = graph->node_count > transaction.node_count};
  for (size_t i = transaction.edit_count; i < journal->edits.count && !count.names_have_moved; i++)
    count.names_have_moved = journal->edits.items[i].kind == EDIT_RENAME;
  if (count.names_have_moved && !vec_extend(context, &journal->formers, graph->node_count + 1))
    return (Changes){0};
  count.formers = journal->formers.items;
  for (size_t i = journal->edits.count; i-- > transaction.edit_count && !failed(context);)
    note_edit(&count, &journal->edits.items[i]);
  if (!failed(context)) count_nodes(&count);

  while (count.listed.count) {
    uint32_t id = vec_pop(&count.listed);
    count.marks[id] = 0;
    if (count.names_have_moved) count.formers[id] = NULL;
  }
  vec_free(context, &count.listed);
  map_free(context, &count.changed_functions);
  arena_free(&count.scratch);
  return count.changes;
}

// A step that only runs another asks the same question again.
Changes graph_changes(Graph *graph, Transaction transaction) {
  Tally *last = &graph->journal->last_tally;
  if (transaction.edit_count == graph_edit_count(graph)) return (Changes){0};
  if (last->version == graph->version && last->first_edit == transaction.edit_count &&
      last->first_node == transaction.node_count)
    return last->changes;
  Changes changes = count_changes(graph, transaction);
  if (!failed(graph->context))
    *last = (Tally){graph->version, transaction.edit_count, transaction.node_count, changes};
  return changes;
}

const char *change_name(Change change) {
  static const char *const names[] = {"added", "removed", "changed"};
  return names[change];
}

bool graph_is_changed(const Graph *graph) {
  for (size_t i = 0; i < graph->bodies.count; i++)
    if (body_is_changed(graph->bodies.items[i])) return true;
  return graph->meta_is_changed;
}
