// TensorFlow trusts a node's `_output_shapes`, so an edit drops those that it may have outdated.
#include "graph/internal.h"
#include "graph/journal.h"

static bool forget_shapes(Node *node) {
  return !attr_exists(node_own_attr(node, OUTPUT_SHAPES_ATTR)) ||
         raw_set_attr(node, (NamedAttr){.name = OUTPUT_SHAPES_ATTR});
}

static bool mark_reshaped(Node *node) {
  return (node->flags & NODE_ANCHOR) ||
         (forget_shapes(node) && raw_set_flags(node, NODE_RESHAPED, true));
}

bool note_reshaped(Node *node) {
  const Graph *graph = node->body->graph;
  return doubt_shapes(node) &&
         (!graph->has_output_shapes || graph->edits_keep_shapes || mark_reshaped(node));
}

static bool is_identity_of(Value copy, Value original) {
  return node_is(copy.node, "Identity") && value_equal(node_input(copy.node, 0), original);
}

static Attr recorded_shape(Value value) {
  return attr_item(node_own_attr(value.node, OUTPUT_SHAPES_ATTR), (size_t)value.port);
}

static bool have_same_shape(Value old, Value replacement) {
  const Graph *graph = old.node->body->graph;
  if (old.node->flags & NODE_RESHAPED) return false;
  if (graph->edits_keep_shapes) return true;
  if (is_identity_of(old, replacement) || is_identity_of(replacement, old)) return true;
  // Integers may be read as a shape further on, so their own shape settles nothing.
  Attr shape = recorded_shape(old);
  return attr_is(shape, ATTR_SHAPE) && dtype_class(dtype_base(value_dtype(old))) != DTYPE_SIGNED &&
         attr_equal(graph->context, shape, recorded_shape(replacement));
}

bool note_new_input(Node *consumer, Value old, Value replacement) {
  if (!plainly_have_one_shape(old, replacement) && !doubt_shapes(consumer)) return false;
  return !consumer->body->graph->has_output_shapes || (consumer->flags & NODE_RESHAPED) ||
         have_same_shape(old, replacement) || mark_reshaped(consumer);
}

bool forget_outdated_shapes(Graph *graph, size_t first_edit) {
  Context *context = graph->context;
  if (!graph->has_output_shapes) return true;
  NodeList sources = {0}, reached = {0};
  for (size_t i = first_edit, end = graph->journal->edits.count; i < end; i++) {
    Node *node = edit_node(graph, &graph->journal->edits.items[i]);
    if (node && (node->flags & NODE_RESHAPED) && raw_set_flags(node, NODE_RESHAPED, false) &&
        node_is_live(node))
      (void)vec_push(context, &sources, node);
  }
  list_downstream(graph, &sources, &reached);
  for (size_t i = 0; i < reached.count && keep_going(context); i++) forget_shapes(reached.items[i]);
  vec_free(context, &sources);
  vec_free(context, &reached);
  return !failed(context);
}
