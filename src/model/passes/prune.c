// Removes what the outputs do not need.
#include "graph/document.h"
#include "graph/keep.h"
#include "model/cut.h"
#include "model/narrow.h"
#include "model/saver.h"
#include "model/signature.h"
#include "model/sweep.h"
#include "rewrite/pass.h"
#include "shapes/shapes.h"

enum { SIGNATURE, INPUTS, OUTPUTS };

static const ParamSpec params[] = {
    [SIGNATURE] = {"signature", PARAM_STRING, "The one signature to keep.", .is_optional = true},
    [INPUTS] = {"inputs", PARAM_LIST, "Values to replace with placeholders.", .is_optional = true},
    [OUTPUTS] = {"outputs", PARAM_LIST, "Values to keep, in place of the signatures' outputs.",
                 .is_optional = true},
};

static bool makes_plain_graph(const Graph *graph) {
  return graph->document->target == CONTAINER_GRAPH_DEF;
}

static Value *cut_inputs(Graph *graph, Arena *arena, const Param *inputs) {
  Value *values = ARENA_NEW(arena, Value, inputs->item_count + 1);
  for (size_t i = 0; i < inputs->item_count && !failed(graph->context); i++) {
    values[i] = find_main_value(graph, inputs->items[i], "input");
    Node *placeholder = values[i].node ? cut_at(graph, values[i], value_shape(values[i])) : NULL;
    if (!placeholder) break;
    if (placeholder != values[i].node && node_output_count(values[i].node) != 1)
      graph_note(graph, placeholder, "it stands for the input %s", QUOTED(inputs->items[i]));
    values[i] = node_output(placeholder, 0);
  }
  return failed(graph->context) ? NULL : values;
}

static void describe(Tree *signature, uint32_t side, Str key, Value value) {
  if (value.node) tensor_info_describe(tree_insert(signature, side, key), value);
}

// The signature keeps those of its inputs that its outputs still need.
static void drop_unused_inputs(Graph *graph, Tree *signature) {
  uint8_t *is_used = ARENA_NEW(signature->arena, uint8_t, graph->node_count + 1);
  NodeList pending = {0};
  EACH_FIELD (entry, signature, SIGNATURE_OUTPUT) {
    Node *node = meta_node(graph, tree_string(tree_get(entry, MAP_VALUE), TENSOR_INFO_NAME));
    if (node) (void)vec_push(graph->context, &pending, node);
  }
  if (mark_ancestors(graph->context, &pending, is_used, true))
    EACH_FIELD (entry, signature, SIGNATURE_INPUT) {
      Node *node = meta_node(graph, tree_string(tree_get(entry, MAP_VALUE), TENSOR_INFO_NAME));
      if (node && !is_used[node->id]) tree_remove(entry);
    }
  vec_free(graph->context, &pending);
}

static bool has_input(const Graph *graph, Tree *signature, const Node *node) {
  EACH_FIELD (entry, signature, SIGNATURE_INPUT)
    if (meta_node(graph, tree_string(tree_get(entry, MAP_VALUE), TENSOR_INFO_NAME)) == node)
      return true;
  return false;
}

static void redraw_signature(Graph *graph, Tree *signature, const Param *values,
                             const Value *inputs) {
  if (values[OUTPUTS].is_set) tree_clear(signature, SIGNATURE_OUTPUT);
  for (size_t i = 0; i < values[OUTPUTS].item_count; i++) {
    Str name = values[OUTPUTS].items[i];
    describe(signature, SIGNATURE_OUTPUT, name, find_main_value(graph, name, "output"));
  }
  drop_unused_inputs(graph, signature);
  for (size_t i = 0; i < values[INPUTS].item_count; i++)
    if (!has_input(graph, signature, inputs[i].node))
      describe(signature, SIGNATURE_INPUT, inputs[i].node->name, inputs[i]);
}

static bool cut(Graph *graph, Tree *meta, const Param *values) {
  bool has_signatures = tree_first(meta, META_GRAPH_SIGNATURE);
  const Value *inputs = cut_inputs(graph, meta->arena, &values[INPUTS]);
  if (!inputs) return false;
  if (makes_plain_graph(graph) && values[OUTPUTS].is_set && !values[SIGNATURE].is_set) {
    EACH_FIELD (entry, meta, META_GRAPH_SIGNATURE)
      if (!str_equal(tree_string(entry, MAP_KEY), INIT_SIGNATURE)) tree_remove(entry);
  } else if (has_signatures) {
    Str name = values[SIGNATURE].is_set ? values[SIGNATURE].text : DEFAULT_SIGNATURE;
    if (!meta_keep_signature(graph, meta, name)) return false;
    redraw_signature(graph, signature_find(graph, meta, name), values, inputs);
  }
  for (size_t i = 0; i < values[OUTPUTS].item_count; i++)
    graph_keep(graph, values[OUTPUTS].items[i]);
  for (size_t i = 0; i < values[INPUTS].item_count && !failed(graph->context); i++)
    graph_keep(graph, inputs[i].node->name);
  return !failed(graph->context);
}

// Where there is a checkpoint, the saver stays with the variables: it says which values are whose.
static bool unwrap(Graph *graph, Tree *meta) {
  bool needs_checkpoint = false;
  if (!meta_unwrap(graph, meta, &needs_checkpoint)) return false;
  if (!needs_checkpoint || !graph_has_checkpoint(graph)) meta_drop_checkpoint(meta);
  return !failed(graph->context);
}

static bool prune(Graph *graph, Tree *meta, const Param *values) {
  bool knew_outputs = graph_outputs_are_known(graph);
  if (values[INPUTS].is_set || values[OUTPUTS].is_set)
    cut(graph, meta, values);
  else if (values[SIGNATURE].is_set)
    meta_keep_signature(graph, meta, values[SIGNATURE].text);
  if (!knew_outputs && !values[OUTPUTS].item_count)
    fail(graph->context, STATUS_DECLINED,
         "the graph does not say what its outputs are: name them with --keep or -D outputs=");
  // Without a signature, the outputs were named for this run, and a training step is not among
  // them.
  if (!tree_first(meta, META_GRAPH_SIGNATURE)) meta_drop_training(meta);
  if (failed(graph->context) || (makes_plain_graph(graph) && !unwrap(graph, meta))) return false;
  return saver_narrow(graph, meta) && meta_store_and_sweep(graph, meta, true);
}

static bool run(Graph *graph, const Param *values) {
  if (!graph_is_written(graph)) return true;
  if (values[SIGNATURE].is_set && signature_is_elsewhere(graph, values[SIGNATURE].text))
    return true;
  Arena arena = {.context = graph->context};
  Tree *meta = meta_open(&arena, graph);
  bool is_done = meta && prune(graph, meta, values);
  arena_free(&arena);
  return is_done;
}

const Pass pass_prune = {
    .name = "prune",
    .doc = "Removes the nodes and functions that the kept names do not need. Kept names are those "
           "from --keep and the signatures and, unless the output is a plain graph, those of the "
           "saver and the collections.",
    .params = params,
    .param_count = COUNT_OF(params),
    .keeps_shapes = true,
    .run = run,
};
