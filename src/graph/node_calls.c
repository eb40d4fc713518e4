// The functions that a node names.
#include "format/fields.h"
#include "graph/function.h"
#include "graph/internal.h"

// NOLINTNEXTLINE(misc-no-recursion): at most WIRE_MAX_DEPTH deep.
static void visit_attr_functions(Attr attr, FunctionVisitor visit, void *data, int depth) {
  if (attr.kind != ATTR_FUNC || depth > WIRE_MAX_DEPTH) return;
  Attr item;
  for (AttrItems items = attr_items(attr); attr_next(&items, &item);)
    visit_attr_functions(item, visit, data, depth + 1);
  if (attr.is_list) return;
  if (attr_func_name(attr).size) visit(data, attr_func_name(attr));
  for (Str entry; wire_next_bytes(&attr.bytes, FUNC_ATTR_ATTR, &entry);)
    visit_attr_functions(attr_decode_entry(entry).value, visit, data, depth + 1);
}

void attr_visit_functions(Attr attr, FunctionVisitor visit, void *data) {
  visit_attr_functions(attr, visit, data, 0);
}

void node_visit_functions(const Node *node, FunctionVisitor visit, void *data) {
  if (!node->op->def) visit(data, node->op->name);
  NamedAttr attr;
  for (AttrCursor cursor = attr_cursor(node); attr_cursor_next(&cursor, &attr);)
    attr_visit_functions(attr.value, visit, data);
}

typedef struct {
  const Graph *graph;
  BodyList *callees;
} CalleeSearch;

static void add_callee(void *data, Str name) {
  CalleeSearch *search = data;
  Body *callee = graph_function(search->graph, name);
  if (callee) (void)vec_push(search->graph->context, search->callees, callee);
}

bool node_callees(const Node *node, BodyList *callees) {
  CalleeSearch search = {node->body->graph, callees};
  if (search.graph->functions.entries.count) node_visit_functions(node, add_callee, &search);
  return !failed(search.graph->context);
}

Body *node_called_by_name(const Node *node) {
  Body *callee = node->op->def ? NULL : graph_function(node->body->graph, node->op->name);
  return callee && !function_is_generic(callee) ? callee : NULL;
}

Body *node_call_target(const Node *node) {
  if (!node->op->def) return graph_function(node->body->graph, node->op->name);
  return node_has_trait(node, TRAIT_CALL) ? node_function(node, "f") : NULL;
}
