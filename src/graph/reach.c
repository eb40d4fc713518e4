#include "graph/reach.h"

#include "format/fields.h"
#include "graph/internal.h"
#include "graph/journal.h"

enum { MOST_STEPS_BACK = 8 };

typedef struct {
  Graph *graph;
  NodeList *reached;
  NodeList *callers; // By body id, once a result has been reached.
} Spread;

static void reach(Spread *spread, Node *node) {
  if (!(node->flags & NODE_MARKED) && vec_push(spread->graph->context, spread->reached, node))
    node->flags |= NODE_MARKED;
}

static bool find_callers(Spread *spread) {
  Graph *graph = spread->graph;
  spread->callers = mem_zeroed(graph->context, graph->bodies.count, sizeof *spread->callers);
  if (!spread->callers) return false;
  BodyList callees = {0};
  EACH_BODY (body, graph)
    EACH_NODE (node, body)
      for (node_callees(node, &callees); callees.count; callees.count--)
        (void)vec_push(graph->context, &spread->callers[vec_last(&callees)->id], node);
  vec_free(graph->context, &callees);
  return !failed(graph->context);
}

static void reach_from(Spread *spread, const Node *node) {
  EACH_USE (use, node)
    if (use->port != PORT_CONTROL) reach(spread, use->consumer);
  if (!(node->flags & NODE_RESULT) || (!spread->callers && !find_callers(spread))) return;
  for (NodeList *callers = &spread->callers[node->body->id]; callers->count;)
    reach(spread, vec_pop(callers));
}

bool list_downstream(Graph *graph, const NodeList *sources, NodeList *reached) {
  Spread spread = {graph, reached, NULL};
  for (size_t i = 0; i < sources->count; i++) reach_from(&spread, sources->items[i]);
  for (size_t i = 0; i < reached->count && keep_going(graph->context); i++)
    reach_from(&spread, reached->items[i]);
  for (size_t i = 0; i < reached->count; i++) reached->items[i]->flags &= ~(uint32_t)NODE_MARKED;
  for (size_t i = 0; spread.callers && i < graph->bodies.count; i++)
    vec_free(graph->context, &spread.callers[i]);
  mem_free(graph->context, spread.callers);
  return !failed(graph->context);
}

static bool is_in_doubt(const Node *node) {
  const Journal *journal = node->body->graph->journal;
  return node->id < journal->is_in_doubt.count && journal->is_in_doubt.items[node->id];
}

bool doubt_shapes(Node *node) {
  Graph *graph = node->body->graph;
  Journal *journal = graph->journal;
  if (journal->depth == 0 || is_in_doubt(node) || (node->flags & NODE_ANCHOR)) return true;
  if (!vec_extend(graph->context, &journal->is_in_doubt, graph->node_count)) return false;
  journal->is_in_doubt.items[node->id] = true;
  return vec_push(graph->context, &journal->doubted, node);
}

static bool is_scalar_constant(const Node *node) {
  if (!node_has_trait(node, TRAIT_CONSTANT) || (node->flags & NODE_FED) || is_in_doubt(node))
    return false;
  Attr value = node_own_attr(node, STR("value"));
  return attr_is(value, ATTR_TENSOR) &&
         wire_get_bytes(value.bytes, TENSOR_PROTO_TENSOR_SHAPE).size == 0;
}

// The input whose shape the node passes on, whatever that is. No value when there is none.
static Value shape_source(Value value) {
  const Node *node = value.node;
  if (value.port != 0 || is_in_doubt(node)) return (Value){0};
  if (node->input_count == 1 && node_has_trait(node, TRAIT_FORWARDS | TRAIT_COPIES))
    return node_input(node, 0);
  // Integers may be read as a shape further on, so their own shape settles nothing.
  if (!node_has_trait(node, TRAIT_ELEMENTWISE) || node->input_count > 2 ||
      dtype_is_index(value_dtype(value)))
    return (Value){0};
  Value first = node_input(node, 0), second = node_input(node, 1);
  if (!second.node || value_equal(first, second) || is_scalar_constant(second.node)) return first;
  return is_scalar_constant(first.node) ? second : (Value){0};
}

bool plainly_have_one_shape(Value old, Value replacement) {
  // A new node mostly reads what the old one did, which spares the walk back.
  if (old.node && replacement.node && replacement.node->id > old.node->id) {
    Value source = shape_source(replacement);
    if (source.node && value_equal(source, shape_source(old))) return true;
  }
  for (int i = 0; i < MOST_STEPS_BACK && replacement.node; i++) {
    Value at = old;
    for (int j = 0; j < MOST_STEPS_BACK && at.node; j++, at = shape_source(at))
      if (value_equal(at, replacement)) return true;
    replacement = shape_source(replacement);
  }
  return false;
}

static bool is_standing(const Node *node) {
  return node_is_live(node) && !node->body->is_removed;
}

bool graph_list_altered(Graph *graph, Transaction transaction, NodeList *nodes) {
  for (size_t i = transaction.edit_count; i < graph->journal->edits.count; i++) {
    const Edit *edit = &graph->journal->edits.items[i];
    bool alters = edit->kind == EDIT_ADD_NODE || edit->kind == EDIT_RENAME ||
                  edit->kind == EDIT_SET_OP || edit->kind == EDIT_SAVE;
    Node *node = alters ? edit_node(graph, edit) : NULL;
    if (node && is_standing(node) && !node_is_pseudo(node) &&
        (nodes->count == 0 || vec_last(nodes) != node) && !vec_push(graph->context, nodes, node))
      return false;
  }
  return true;
}

bool graph_list_reshaped(Graph *graph, Transaction transaction, NodeList *nodes) {
  Context *context = graph->context;
  NodeList sources = {0};
  for (size_t i = 0; i < graph->journal->doubted.count; i++)
    if (is_standing(graph->journal->doubted.items[i]))
      (void)vec_push(context, &sources, graph->journal->doubted.items[i]);
  list_downstream(graph, &sources, nodes);
  while (sources.count) (void)vec_push(context, nodes, vec_pop(&sources));
  vec_free(context, &sources);
  // What a new node's consumers meet was settled when they were given it.
  for (uint32_t id = transaction.node_count; id < graph->node_count; id++) {
    Node *node = graph_node_by_id(graph, id);
    if (is_standing(node) && node->input_count && !shape_source(node_output(node, 0)).node)
      (void)vec_push(context, nodes, node);
  }
  return !failed(context);
}
