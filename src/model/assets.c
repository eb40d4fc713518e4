#include "model/assets.h"

#include "graph/build.h"
#include "graph/document.h"
#include "graph/replace.h"
#include "model/signature.h"

static Str path_of(const Graph *graph, Tree *asset) {
  Str folder = graph->document->container.folder, file = tree_string(asset, ASSET_FILE_NAME);
  while (str_ends_with(folder, STR("/"))) folder.size--;
  return arena_format(asset->arena, "%.*s%sassets/%.*s", (int)folder.size, folder.data,
                      graph->document->container.folder.size ? "/" : "", (int)file.size, file.data);
}

static Node *give_default(Graph *graph, Arena *arena, Node *input, Str path) {
  uint32_t first_new = graph->node_count;
  Tensor tensor = {DT_STRING, SHAPE_SCALAR, .count = 1, .stored = 1, .data = &path};
  Value constant = constant_add(graph, (NodeSpec){.beside = input}, &tensor);
  Node *heir = node_add(graph, (NodeSpec){.op = STR("PlaceholderWithDefault"),
                                          .beside = input,
                                          INPUTS(constant),
                                          ATTRS({STR("shape"), attr_shape(arena, SHAPE_SCALAR)})});
  return heir && node_replace_values(graph, input, &(Value){heir, 0}, 1, first_new) ? heir : NULL;
}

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

static void give_default_path(Graph *graph, Tree *asset, NodeList *inputs) {
  Node *input = meta_node(graph, tree_string(tree_get(asset, ASSET_TENSOR_INFO), TENSOR_INFO_NAME));
  if (!input || input->input_count || value_dtype(node_output(input, 0)) != DT_STRING) return;
  input = give_default(graph, asset->arena, input, path_of(graph, asset));
  if (input && vec_push(graph->context, inputs, input)) bypass_path_variable(graph, input);
}

bool assets_give_default_paths(Graph *graph, Tree *meta, NodeList *inputs) {
  EACH_FIELD (asset, meta, META_GRAPH_ASSET) give_default_path(graph, asset, inputs);
  Tree *collection = tree_lookup(meta, META_GRAPH_COLLECTION, STR(ASSET_COLLECTION));
  EACH_FIELD (any, tree_get(collection, COLLECTION_ANY_LIST), LIST_ITEM)
    give_default_path(graph, tree_get(any, ANY_VALUE), inputs);
  return !failed(graph->context);
}

void asset_note_path(Graph *graph, const Node *input) {
  Arena arena = {.context = graph->context};
  Tensor path;
  if (value_constant(&arena, &path, node_input(input, 0)))
    graph_note(graph, input, "the graph reads the asset %s, unless another path is fed here",
               QUOTED(tensor_string(&path, 0)));
  arena_free(&arena);
}
