#include "passes/tf_data/split_map.h"

#include "graph/transaction.h"
#include "passes/tf_data/stage.h"
#include "rewrite/functions/parts.h"
#include "rewrite/functions/split.h"

typedef struct SplitFunction {
  uint32_t map_count; // Of the parallel maps that run it with `captured_count` inputs.
  size_t captured_count;
  bool was_tried;
  Halves halves;
} SplitFunction;

bool map_splitter_open(MapSplitter *splitter, Effects *effects, const CallGraph *calls) {
  *splitter = (MapSplitter){effects, calls, .replaced = {0}};
  splitter->functions = mem_zeroed(calls->arena.context, calls->body_count, sizeof(SplitFunction));
  return !failed(calls->arena.context);
}

void map_splitter_close(MapSplitter *splitter) {
  Graph *graph = splitter->effects->graph;
  functions_remove_if_unused(graph, &splitter->replaced);
  vec_free(graph->context, &splitter->replaced);
  mem_free(graph->context, splitter->functions);
}

static Body *parallel_map_function(const Node *stage) {
  DatasetOp op = dataset_op_of(stage);
  bool maps = op.kind == STAGE_MAP || op.kind == STAGE_MAP_AND_BATCH;
  return maps && dataset_op_has(op, DATASET_PARALLEL) ? stage_function(stage) : NULL;
}

void map_splitter_count(MapSplitter *splitter, const Node *stage) {
  const Body *function = node_is_live(stage) ? parallel_map_function(stage) : NULL;
  if (!function) return;
  SplitFunction *split = &splitter->functions[function->id];
  if (split->map_count == 0) split->captured_count = stage_captured_count(stage);
  split->map_count += split->captured_count == stage_captured_count(stage);
}

static void split_at_random_ops(MapSplitter *splitter, Body *function, SplitFunction *split) {
  Graph *graph = function->graph;
  NodeList random = {0};
  EACH_NODE (node, function)
    if (node_effect(splitter->effects, node, EFFECT_RANDOM))
      vec_push(graph->context, &random, node);
  function_split(graph, function, &random, split->captured_count, &split->halves);
  vec_free(graph->context, &random);
}

static void try_to_split(MapSplitter *splitter, Body *function, SplitFunction *split) {
  Graph *graph = function->graph;
  Transaction attempt = graph_begin(graph);
  split_at_random_ops(splitter, function, split);
  if (graph_merge(graph, attempt)) {
    vec_push(graph->context, &splitter->replaced, function);
    return;
  }
  split->halves = (Halves){0};
  if (graph->context->status == STATUS_DECLINED) clear_error(graph->context);
}

bool map_splitter_split(MapSplitter *splitter, Node *stage) {
  Graph *graph = splitter->effects->graph;
  Body *function = parallel_map_function(stage);
  SplitFunction *split = function ? &splitter->functions[function->id] : NULL;
  if (!split || split->map_count != call_graph_uses(splitter->calls, function)) return false;
  if (!split->was_tried) try_to_split(splitter, function, split);
  split->was_tried = true;
  return split->halves.first &&
         stage_set_map_function(graph, stage_prepend_map(graph, stage), split->halves.first) &&
         node_set_function(graph, stage, "f", split->halves.second);
}
