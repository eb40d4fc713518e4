#include "model/assets.h"

#include "graph/build.h"
#include "graph/document.h"
#include "graph/replace.h"
#include "io/file.h"
#include "model/signature.h"
#include "model/table_file.h"
#include "model/value_flow.h"

// TensorFlow 2 stores the path in a variable at the start, and reads it from there.
static void bypass_path_variable(Graph *graph, Node *input) {
  Node *assignment = NULL;
  EACH_USE (use, input)
    if (node_is(use->consumer, "AssignVariableOp") && edge_index(use) == 1)
      assignment = use->consumer;
  if (!assignment) return;
  NodeList reads = {0};
  bool is_only_read = true;
  EACH_USE (use, node_input(assignment, 0).node) {
    if (node_is(use->consumer, "ReadVariableOp"))
      (void)vec_push(graph->context, &reads, use->consumer);
    else if (use->consumer != assignment && !node_is(use->consumer, "VarIsInitializedOp"))
      is_only_read = false;
  }
  if (is_only_read) {
    while (reads.count) node_bypass(graph, vec_pop(&reads), node_output(input, 0));
    node_set_inputs(graph, assignment, NULL, 0);
    node_set_op(graph, assignment, STR("NoOp"));
  }
  vec_free(graph->context, &reads);
}

static void detach(Graph *graph, Tree *asset, Assets *assets) {
  Node *path = meta_node(graph, tree_string(tree_get(asset, ASSET_TENSOR_INFO), TENSOR_INFO_NAME));
  if (!path || path->input_count || value_dtype(node_output(path, 0)) != DT_STRING) return;
  if (vec_push(graph->context, assets, (Asset){path, tree_string(asset, ASSET_FILE_NAME)}))
    bypass_path_variable(graph, path);
}

bool meta_has_assets(Tree *meta) {
  return tree_first(meta, META_GRAPH_ASSET) ||
         tree_lookup(meta, META_GRAPH_COLLECTION, STR(ASSET_COLLECTION));
}

bool assets_detach(Graph *graph, Tree *meta, Assets *assets) {
  EACH_FIELD (asset, meta, META_GRAPH_ASSET) detach(graph, asset, assets);
  Tree *collection = tree_lookup(meta, META_GRAPH_COLLECTION, STR(ASSET_COLLECTION));
  EACH_FIELD (any, tree_get(collection, COLLECTION_ANY_LIST), ANY_LIST_VALUE)
    detach(graph, tree_get(any, ANY_VALUE), assets);
  return !failed(graph->context);
}

typedef struct {
  Graph *graph;
  Arena arena;
  ValueFlow paths, tables;
  Str *files; // By the id of a path's node.
} Embedding;

static bool read_asset(Embedding *embedding, Str file, FileBytes *contents) {
  const char *path = document_asset_path(&embedding->arena, embedding->graph->document, file);
  return path && file_read(embedding->graph->context, contents, path, false);
}

static void become_constant(Graph *graph, Node *node, Str text) {
  Str *copy = ARENA_NEW(&graph->arena, Str, 1);
  if (!copy) return;
  *copy = arena_copy(&graph->arena, text);
  Tensor tensor = {DT_STRING, SHAPE_SCALAR, .count = 1, .stored = 1, .data = copy};
  if (node->input_count && graph_has_trait(graph, TRAITS_FLOW_START))
    node_wait_for_value(graph, node, node_input(node, 0));
  node_set_inputs(graph, node, NULL, 0);
  node_set_op(graph, node, STR("Const"));
  node_set_attr(graph, node, STR("dtype"), attr_type(DT_STRING));
  node_set_attr(graph, node, STR("value"), attr_tensor(&graph->arena, &tensor));
}

static void embed_at(Embedding *embedding, const Arrival *arrival) {
  Graph *graph = embedding->graph;
  Node *user = arrival->user;
  Str file = embedding->files[arrival->source->id];
  const Node *table = op_is_version_of(user->op->name, STR("InitializeTableFromTextFile"))
                          ? flow_at_input(&embedding->tables, user, 0)
                          : NULL;
  FileBytes contents = {0};
  if (!table && !node_is(user, "ReadFile"))
    fail(graph->context, STATUS_DECLINED, "%s needs its path; write a SavedModel folder instead",
         LABEL(user));
  else if (read_asset(embedding, file, &contents) && table)
    table_file_embed(graph, user, table, contents.bytes);
  else if (!failed(graph->context))
    become_constant(graph, user, contents.bytes);
  file_free(graph->context, &contents);
  // The graph itself was read well, so this is the step's failure.
  if (graph->context->status == STATUS_IO) graph->context->status = STATUS_FAILED;
  if (failed(graph->context))
    fail_within(graph->context, "the asset %s cannot go into a plain graph", QUOTED(file));
}

static void check_path(Embedding *embedding, const Node *path) {
  Str file = embedding->files[path->id];
  Str other = embedding->files[flow_group(&embedding->paths, path)->id];
  if (!str_equal(file, other))
    fail(embedding->graph->context, STATUS_DECLINED,
         "the assets %s and %s cannot go into a plain graph, as one function takes both; run "
         "inline_functions first",
         QUOTED(other), QUOTED(file));
}

static void check_outputs(Embedding *embedding) {
  for (size_t i = 0; i < embedding->paths.reached.count; i++) {
    const Node *node = embedding->paths.reached.items[i];
    if (!(node->flags & NODE_ANCHOR)) continue;
    for (uint32_t port = 0; port < node->input_count; port++) {
      const Node *path = flow_at_output(&embedding->paths, node_input(node, port).node,
                                        (size_t)node_input(node, port).port);
      if (path)
        fail(embedding->graph->context, STATUS_DECLINED,
             "the asset %s cannot go into a plain graph, as its path is the output %s; write a "
             "SavedModel folder instead",
             QUOTED(embedding->files[path->id]), QUOTED(node->name));
    }
  }
}

static void embed(Embedding *embedding, const NodeList *paths) {
  Graph *graph = embedding->graph;
  NodeList tables = {0};
  EACH_BODY (body, graph)
    EACH_NODE (node, body)
      if (node_has_trait(node, TRAIT_TABLE)) (void)vec_push(graph->context, &tables, node);
  if (value_flow_trace(&embedding->tables, graph, &tables) &&
      value_flow_trace(&embedding->paths, graph, paths))
    check_outputs(embedding);
  vec_free(graph->context, &tables);
  for (size_t i = 0; i < paths->count && !failed(graph->context); i++)
    check_path(embedding, paths->items[i]);
  for (size_t i = 0; i < embedding->paths.arrivals.count && !failed(graph->context); i++)
    embed_at(embedding, &embedding->paths.arrivals.items[i]);
  // Calls still pass each path, though nothing reads it.
  for (size_t i = 0; i < paths->count; i++) become_constant(graph, paths->items[i], STR(""));
}

bool assets_embed(Graph *graph, const Assets *assets) {
  if (assets->count == 0 || failed(graph->context)) return !failed(graph->context);
  Embedding embedding = {graph, .arena = {.context = graph->context}};
  embedding.files = ARENA_NEW(&embedding.arena, Str, graph->node_count + 1);
  NodeList paths = {0};
  for (size_t i = 0; embedding.files && i < assets->count; i++) {
    Asset asset = assets->items[i];
    if (node_is_live(asset.path) && vec_push(graph->context, &paths, asset.path))
      embedding.files[asset.path->id] = asset.file;
  }
  if (paths.count && !failed(graph->context)) embed(&embedding, &paths);
  vec_free(graph->context, &paths);
  value_flow_free(&embedding.paths);
  value_flow_free(&embedding.tables);
  arena_free(&embedding.arena);
  return !failed(graph->context);
}
