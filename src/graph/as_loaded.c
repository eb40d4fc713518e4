#include "graph/as_loaded.h"

#include "format/fields.h"
#include "graph/document.h"
#include "graph/internal.h"

static Str loaded_meta_graph(const Graph *graph) {
  const Document *document = graph->document;
  Str rest = document->container.message, meta_graph = {0};
  if (document->container.format.kind == CONTAINER_META_GRAPH) return rest;
  if (document->container.format.kind == CONTAINER_GRAPH_DEF) return meta_graph;
  for (size_t i = 0; wire_next_bytes(&rest, SAVED_MODEL_META_GRAPH, &meta_graph); i++)
    if (document->graphs.items[i] == graph) break;
  return meta_graph;
}

Graph *as_loaded(AsLoaded *loaded) {
  const Graph *edited = loaded->edited;
  if (!loaded->graph && !failed(edited->context)) {
    loaded->graph = graph_new(edited->context, edited->registry);
    if (!loaded->graph) return NULL;
    loaded->graph->document = edited->document;
    graph_load(loaded->graph, edited->graph_def, loaded_meta_graph(edited));
  }
  return failed(edited->context) ? NULL : loaded->graph;
}

void as_loaded_free(AsLoaded *loaded) {
  if (loaded->graph) graph_free(loaded->graph);
  loaded->graph = NULL;
}

static bool has_attrs_of(const Node *node, const Node *other) {
  AttrCursor cursor = attr_cursor(other);
  for (NamedAttr attr; attr_cursor_next(&cursor, &attr);)
    if (!attr_name_is_internal(attr.name) &&
        !attr_equal(node_context(node), attr.value, node_attr(node, attr.name)))
      return false;
  return true;
}

bool nodes_compute_alike(const Node *a, const Node *b) {
  return nodes_are_written_alike(a, b) ||
         (str_equal(a->op->name, b->op->name) && has_attrs_of(a, b) && has_attrs_of(b, a));
}

static bool is_as_loaded(const Node *node, const Node *original) {
  if (node->input_count != original->input_count || node->control_count != original->control_count)
    return false;
  for (uint32_t i = 0; i < node_edge_count(node); i++)
    if (node->inputs[i].producer->id != original->inputs[i].producer->id ||
        node->inputs[i].port != original->inputs[i].port)
      return false;
  return nodes_compute_alike(node, original);
}

bool loaded_nodes_compute_the_same(AsLoaded *loaded) {
  const Graph *original = as_loaded(loaded);
  for (uint32_t id = 0; original && id < original->node_count; id++) {
    const Node *node = graph_node_by_id(loaded->edited, id);
    if (!keep_going(original->context)) return false;
    if (node_is_live(node) && !(node->flags & NODE_ANCHOR) && node->body->edit_count &&
        !node->body->is_removed && !is_as_loaded(node, graph_node_by_id(original, id)))
      return false;
  }
  return original != NULL;
}
