#include "data/split_map.h"

#include "data/stage.h"
#include "graph/transaction.h"
#include "model/inline.h"
#include "rewrite/functions/parts.h"
#include "rewrite/functions/split.h"

// Calls that nest can multiply a small file. Past this many copied nodes, a call moves as a whole.
enum { MOST_INLINED_NODES = 200000 };

typedef struct SplitFunction {
  bool was_tried;
  size_t captured_count;
  Halves halves;
} SplitFunction;

static bool cover_new_functions(MapSplitter *splitter) {
  Graph *graph = splitter->effects->graph;
  while (splitter->functions.count < graph->bodies.count && !failed(graph->context)) {
    const Body *body = graph->bodies.items[splitter->functions.count];
    vec_push(graph->context, &splitter->has_state, function_is_stateful(body));
    vec_push(graph->context, &splitter->functions, (SplitFunction){0});
  }
  return !failed(graph->context);
}

// TensorFlow inlines the same calls before it runs them, so each still has random ops of its own.
static bool should_inline(MapSplitter *splitter, const Node *node) {
  const Body *callee = node_call_target(node);
  if (!callee || !function_effect(splitter->effects, callee, EFFECT_RANDOM)) return false;
  splitter->inlined_node_count += callee->nodes.count;
  return splitter->inlined_node_count <= MOST_INLINED_NODES && call_can_be_opened(node);
}

// The function, or else a copy of it without random calls, so that their other work can stay.
static Body *with_calls_inlined(MapSplitter *splitter, Body *function) {
  Graph *graph = function->graph;
  bool has_call = false;
  EACH_NODE (node, function) has_call |= node_call_target(node) != NULL;
  Body *copy = has_call ? function_clone(graph, function, (Str){0}) : NULL;
  if (!copy) return function;
  EACH_NODE (node, copy)
    if (keep_going(graph->context) && should_inline(splitter, node)) {
      vec_push(graph->context, &splitter->replaced, node_call_target(node));
      inline_call(graph, node, splitter->has_state.items);
    }
  return copy;
}

static void split_at_random_ops(MapSplitter *splitter, Body *function, SplitFunction *split) {
  Graph *graph = function->graph;
  if (!function_check_movable(function)) return;
  Body *flat = with_calls_inlined(splitter, function);
  NodeList random = {0};
  EACH_NODE (node, flat)
    if (node_effect(splitter->effects, node, EFFECT_RANDOM))
      vec_push(graph->context, &random, node);
  function_split(graph, flat, &random, split->captured_count, &split->halves);
  vec_free(graph->context, &random);
  if (flat != function) function_remove(graph, flat);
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
  StageKind kind = dataset_op_of(stage).kind;
  Body *function = kind == STAGE_MAP || kind == STAGE_MAP_AND_BATCH ? stage_function(stage) : NULL;
  if (!function || !cover_new_functions(splitter)) return false;
  SplitFunction *split = &splitter->functions.items[function->id];
  if (!split->was_tried) {
    *split = (SplitFunction){.was_tried = true, .captured_count = stage_captured_count(stage)};
    try_to_split(splitter, function, split);
  }
  return split->halves.first && split->captured_count == stage_captured_count(stage) &&
         stage_set_map_function(graph, stage_prepend_map(graph, stage), split->halves.first) &&
         node_set_function(graph, stage, "f", split->halves.second);
}

void map_splitter_close(MapSplitter *splitter) {
  Graph *graph = splitter->effects->graph;
  functions_remove_if_unused(graph, &splitter->replaced);
  vec_free(graph->context, &splitter->functions);
  vec_free(graph->context, &splitter->has_state);
  vec_free(graph->context, &splitter->replaced);
}
