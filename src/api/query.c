#include "api/handles.h"
#include "graph/node.h"

graft_engine *graft_graph_engine(graft_graph *graph) {
  return graph ? engine_of(graph_of(graph)->context) : NULL;
}

graft_body *graft_graph_main(graft_graph *graph) {
  return graph ? (graft_body *)graph_of(graph)->main : NULL;
}

graft_body *graft_graph_function(graft_graph *graph, const char *name) {
  return graph ? (graft_body *)graph_function(graph_of(graph), str_or_empty(name)) : NULL;
}

graft_body *graft_body_next(graft_body *body) {
  return body ? (graft_body *)graph_next_body(body_of(body)) : NULL;
}

graft_str graft_body_name(const graft_body *body) {
  return public_str(body ? body_of(body)->name : (Str){0});
}

graft_node *graft_body_node(graft_body *body, const char *name) {
  return body ? (graft_node *)body_node(body_of(body), str_or_empty(name)) : NULL;
}

graft_value graft_body_value(graft_body *body, const char *name) {
  return public_value(body ? body_value(body_of(body), str_or_empty(name)) : (Value){0});
}

graft_node *graft_body_next_node(graft_body *body, const char *op, size_t *cursor) {
  if (!body) return NULL;
  const NodeList *nodes = &body_of(body)->nodes;
  Str wanted = str_or_empty(op);
  while (*cursor < nodes->count) {
    Node *node = nodes->items[(*cursor)++];
    if (node_is_live(node) && (!op || str_equal(node->op->name, wanted))) return (graft_node *)node;
  }
  return NULL;
}

bool graft_node_is_live(const graft_node *node) {
  return node && node_is_live(node_of(node)) && !node_of(node)->body->is_removed;
}

graft_body *graft_node_body(graft_node *node) {
  return node ? (graft_body *)node_of(node)->body : NULL;
}

graft_str graft_node_name(const graft_node *node) {
  return public_str(node ? node_of(node)->name : (Str){0});
}

const char *graft_node_op(const graft_node *node) {
  return node ? node_of(node)->op->name.data : "";
}

graft_str graft_node_device(const graft_node *node) {
  return public_str(node ? node_device(node_of(node)) : (Str){0});
}

size_t graft_node_input_count(const graft_node *node) {
  return graft_node_is_live(node) ? node_of(node)->input_count : 0;
}

graft_value graft_node_input(graft_node *node, size_t index) {
  return public_value(graft_node_is_live(node) ? node_input(node_of(node), index) : (Value){0});
}

graft_node *graft_node_control_input(graft_node *node, size_t index) {
  if (!graft_node_is_live(node) || index >= node_of(node)->control_count) return NULL;
  return (graft_node *)node_control_input(node_of(node), index);
}

size_t graft_node_consumers(graft_node **consumers, size_t capacity, graft_node *node) {
  if (!node) return 0;
  size_t count = 0;
  EACH_USE (use, node_of(node)) {
    if (use->port == PORT_CONTROL || node_is_pseudo(use->consumer)) continue;
    if (count < capacity) consumers[count] = (graft_node *)use->consumer;
    count++;
  }
  return count;
}

const char *graft_value_dtype(graft_value value) {
  if (!graft_node_is_live(value.node) || value.index < 0) return NULL;
  DType dtype = value_dtype(value_of(value));
  return dtype == DT_INVALID ? NULL : dtype_name(dtype);
}
