#include "model/signature.h"

#include "graph/document.h"
#include "graph/meta.h"
#include "graph/node.h"
#include "shapes/shapes.h"

enum { MOST_LISTED_SIGNATURES = 8 };

Tree *meta_open(Arena *arena, Graph *graph) {
  return failed(graph->context) ? NULL : tree_parse(arena, graph_meta(arena, graph));
}

bool meta_store(Graph *graph, const Tree *meta) {
  if (failed(graph->context)) return false;
  Str message = tree_encode(meta);
  if (str_equal(message, graph_meta(meta->arena, graph))) return !failed(graph->context);
  return graph_set_meta(graph, message);
}

Node *meta_node(const Graph *graph, Str spelling) {
  if (str_starts_with(spelling, STR("^"))) spelling = str_drop(spelling, 1);
  return body_node(graph->main, str_split(&spelling, ':'));
}

bool graph_is_written(const Graph *graph) {
  return graph->document->target == CONTAINER_SAVED_MODEL ||
         graph == document_main_graph(graph->document);
}

Tree *signature_find(Graph *graph, Tree *meta, Str name) {
  Tree *signature = tree_lookup(meta, META_GRAPH_SIGNATURE, name);
  if (signature || failed(graph->context)) return signature;
  Buffer others = {.context = graph->context};
  size_t count = 0;
  EACH_FIELD (entry, meta, META_GRAPH_SIGNATURE) {
    Str other = tree_string(entry, MAP_KEY);
    if (!str_equal(other, INIT_SIGNATURE) && ++count <= MOST_LISTED_SIGNATURES)
      buffer_format(&others, "%s%s", count > 1 ? ", " : "", QUOTED(other));
  }
  if (count == 0) buffer_append(&others, STR("none"));
  if (count > MOST_LISTED_SIGNATURES) buffer_append(&others, STR(" and more"));
  fail(graph->context, STATUS_FAILED, "there is no signature %s; the model has %.*s", QUOTED(name),
       (int)others.size, others.data);
  buffer_free(&others);
  return NULL;
}

static bool has_signature(const Graph *graph, Str name) {
  for (Str rest = graph->meta_graph, entry; wire_next_bytes(&rest, META_GRAPH_SIGNATURE, &entry);)
    if (str_equal(map_pair(entry).key, name)) return true;
  return false;
}

bool signature_is_elsewhere(Graph *graph, Str name) {
  const Document *document = graph->document;
  if (document->target != CONTAINER_SAVED_MODEL || has_signature(graph, name)) return false;
  for (size_t i = 0; i < document->graphs.count; i++)
    if (has_signature(document->graphs.items[i], name)) return true;
  return false;
}

void tensor_info_set_value(Tree *info, Value value) {
  Str name = value.node->name;
  tree_set(info, TENSOR_INFO_NAME,
           arena_format(info->arena, "%.*s:%d", (int)name.size, name.data, value.port));
}

void tensor_info_describe(Tree *info, Value value) {
  if (!info) return;
  tensor_info_set_value(info, value);
  tree_set_number(info, TENSOR_INFO_DTYPE, dtype_base(value_dtype(value)));
  tree_set(info, TENSOR_INFO_SHAPE, shape_encode(info->arena, value_shape(value)));
}
