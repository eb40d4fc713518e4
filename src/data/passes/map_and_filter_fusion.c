#include "data/fusion.h"
#include "graph/build.h"
#include "rewrite/functions/compose.h"
#include "rewrite/functions/conjoin.h"
#include "rewrite/functions/parts.h"
#include "rewrite/pass.h"

// Unlike the two functions that this pass leaves behind a fused map.
static bool does_work(const Body *function) {
  EACH_NODE (node, function)
    if (!node_is(node, "Identity")) return true;
  return false;
}

static bool joins(Fusion *fusion, Node *const stages[2], Body *const functions[2]) {
  bool is_parallel = dataset_op_has(dataset_op_of(stages[0]), DATASET_PARALLEL);
  if (is_parallel && function_effect(&fusion->effects, functions[1], EFFECT_ANY_BUT_FILES))
    return false;
  return node_is(stages[1], "FilterDataset") && function_is_predicate(functions[1]) &&
         stage_takes_results_of(stages[1], functions[0]) && does_work(functions[0]) &&
         does_work(functions[1]);
}

// Takes the results of `source`, and gives back those from `first` up to `end`.
static Body *add_picker(Graph *graph, const Body *source, const char *suffix, size_t first,
                        size_t end) {
  Body *picker = function_add_like(graph, source, suffix);
  for (size_t i = 0; i < source->results.count; i++)
    function_add_argument(graph, picker, STR("part"), node_type(source->results.items[i], "T"));
  for (size_t i = first; i < end && !failed(graph->context); i++) {
    Node *part = identity_add(graph, node_output(picker->arguments.items[i], 0), (Str){0});
    function_add_result(graph, picker, STR("picked"), node_output(part, 0));
  }
  return picker;
}

static void add_verdict_shape(Graph *graph, Node *map, Attr shapes, size_t size) {
  Arena arena = {.context = graph->context};
  Attr *items = attr_count(shapes) == size ? ARENA_NEW(&arena, Attr, size + 1) : NULL;
  if (items) {
    AttrItems list = attr_items(shapes);
    for (size_t i = 0; i < size; i++) attr_next(&list, &items[i]);
    items[size] = attr_shape(&arena, SHAPE_SCALAR);
    node_set_attr(graph, map, STR("output_shapes"), attr_list(&arena, items, size + 1));
  }
  arena_free(&arena);
}

static Node *add_filter(Graph *graph, Node *map, const Body *predicate) {
  if (failed(graph->context)) return NULL;
  Arena arena = {.context = graph->context};
  Node *filter = node_add(
      graph, (NodeSpec){.op = STR("FilterDataset"),
                        .beside = map,
                        INPUTS(node_output(map, 0)),
                        ATTRS({STR("predicate"), attr_func(&arena, predicate->name, NULL, 0)})});
  arena_free(&arena);
  return filter;
}

// map(f).filter(p) = map(x -> (f(x), p(f(x)))).filter(the last part).map(the other parts)
static Body *combine(Fusion *fusion) {
  return function_compose_and_keep(&fusion->effects, fusion->functions.items[0],
                                   fusion->functions.items[1]);
}

static void rewire(Fusion *fusion, const Body *both) {
  Graph *graph = fusion->graph;
  Node *map = fusion->chain.items[0], *last = fusion->chain.items[1];
  size_t size = both->results.count - 1;
  Attr shapes = node_attr(map, STR("output_shapes"));
  fusion_gather_inputs(fusion, map);
  stage_set_map_function(graph, map, both);
  add_verdict_shape(graph, map, shapes, size);

  Node *filter = add_filter(graph, map, add_picker(graph, both, "_verdict", size, size + 1));
  node_set_op(graph, last, STR("MapDataset"));
  node_set_inputs(graph, last, (Value[]){node_output(filter, 0)}, 1);
  node_set_function(graph, last, "f", add_picker(graph, both, "_element", 0, size));
  node_set_attr(graph, last, STR("preserve_cardinality"), attr_bool(true));
}

static bool run(Graph *graph, const Param *params) {
  (void)params;
  return fusion_run(graph, &(FusionRule){STAGE_MAP, STAGE_FILTER, 2, joins, combine, rewire});
}

const Pass pass_map_and_filter_fusion = {
    .name = "map_and_filter_fusion",
    .doc = "Moves a tf.data filter's predicate into the map before it. If the map is parallel, the "
           "predicate then is too.",
    .keeps_shapes = true,
    .run = run,
};
