#include "graph/past.h"

#include "graph/journal.h"

static void take_back_edge(Context *context, ValueList *edges, const Edit *edit) {
  Value old = {edit->old, edit->old_port};
  if (edit->kind == EDIT_PUSH_EDGE) edges->count--;
  if (edit->kind == EDIT_POP_EDGE) (void)vec_push(context, edges, old);
  if (edit->kind == EDIT_SET_EDGE) edges->items[edit->index] = old;
}

static void recall_inputs(Arena *arena, PastNode *past, const Node *node, size_t first_edit) {
  const Journal *journal = node->body->graph->journal;
  Context *context = arena->context;
  ValueList edges = {0};
  for (uint32_t i = 0; i < node_edge_count(node); i++)
    (void)vec_push(context, &edges, edge_value(&node->inputs[i]));
  for (size_t i = journal->edits.count; i-- > first_edit && !failed(context);)
    if (journal->edits.items[i].node_id == node->id)
      take_back_edge(context, &edges, &journal->edits.items[i]);
  past->inputs = ARENA_NEW(arena, Value, edges.count + 1);
  for (size_t i = 0; past->inputs && i < edges.count; i++)
    if (edges.items[i].port != PORT_CONTROL) past->inputs[past->input_count++] = edges.items[i];
  vec_free(context, &edges);
}

// The attributes are read with the old memory swapped in, and then it is swapped out again.
static void recall_attrs(Arena *arena, PastNode *past, const Node *node, size_t first_edit) {
  const Journal *journal = node->body->graph->journal;
  const Edit *first = journal->edits.items + first_edit;
  const Edit *end = journal->edits.items + journal->edits.count;
  for (const Edit *edit = end; edit-- != first;) {
    if (edit->node_id != node->id) continue;
    if (edit->kind == EDIT_SET_OP) past->op = edit->old;
    if (edit->kind == EDIT_SAVE) edit_swap_saved(edit);
    past->is_altered |= edit->kind == EDIT_SET_OP || edit->kind == EDIT_SAVE;
  }
  past->attrs = node_attrs(arena, node, &past->attr_count);
  for (const Edit *edit = first; edit != end; edit++)
    if (edit->node_id == node->id && edit->kind == EDIT_SAVE) edit_swap_saved(edit);
}

bool node_past(Arena *arena, PastNode *past, const Node *node, size_t first_edit) {
  *past = (PastNode){.op = node->op};
  recall_inputs(arena, past, node, first_edit);
  recall_attrs(arena, past, node, first_edit);
  return !failed(arena->context);
}

const Edge *graph_moved_edge(const Graph *graph, size_t index, Value *former) {
  const Edit *edit = &graph->journal->edits.items[index];
  const Node *node = edit_node(graph, edit);
  if (edit->kind != EDIT_SET_EDGE || edit->old_port == PORT_CONTROL || !node_is_live(node) ||
      edit->index >= node->input_count)
    return NULL;
  *former = (Value){edit->old, edit->old_port};
  return &node->inputs[edit->index];
}

Node *graph_altered_node(const Graph *graph, size_t index) {
  const Edit *edit = &graph->journal->edits.items[index];
  Node *node = edit_node(graph, edit);
  bool alters = edit->kind == EDIT_SAVE || edit->kind == EDIT_SET_OP ||
                (edit->kind == EDIT_POP_EDGE && edit->old_port != PORT_CONTROL) ||
                (edit->kind == EDIT_PUSH_EDGE && edit->index < node->input_count);
  return alters ? node : NULL;
}
