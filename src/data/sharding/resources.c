#include "data/sharding/resources.h"

#include "data/stage.h"

#include <inttypes.h>

// In the process that made the graph, a handle leads to what the whole pipeline has: its cached
// elements, or seeds that would win over the graph's.
static void replace_handle(Graph *graph, Node *node, const char *input, Str dummy_op) {
  Node *handle = node_named_input(node, input).node;
  if (!handle || str_equal(handle->op->name, dummy_op)) return;
  Node *dummy = node_add(graph, (NodeSpec){.op = dummy_op, .beside = node});
  stage_set_input(graph, node, input, node_output(dummy, 0));
}

static void add_suffix(const Plan *plan, Node *node) {
  Pipeline *pipeline = plan->pipeline;
  Graph *graph = pipeline->graph;
  Value old = node_input(node, 1);
  Tensor known;
  bool is_known =
      pipeline_constant(pipeline, old, &known) && known.dtype == DT_STRING && known.count == 1;
  Str path = is_known ? tensor_string(&known, 0) : STR("");
  if (!old.node || (is_known && path.size == 0)) return;
  Buffer name = {.context = graph->context};
  buffer_append(&name, path);
  if (!str_ends_with(path, STR("/"))) buffer_push(&name, '-');
  buffer_format(&name, "worker-%" PRId64 "-of-%" PRId64, plan->index, plan->worker_count);
  Str text = buffer_str(&name);
  Value own = constant_add(graph, (NodeSpec){.beside = node},
                           &(Tensor){DT_STRING, SHAPE_SCALAR, 1, 1, &text});
  buffer_free(&name);
  if (!is_known)
    own = node_output(node_add(graph, (NodeSpec){.op = STR("Add"), INPUTS(old, own)}), 0);
  node_set_input(graph, node, 1, own);
  node_remove_unused(graph, old.node);
}

bool resources_detach(const Plan *plan) {
  Graph *graph = plan->pipeline->graph;
  EACH_STAGE (stage, plan->pipeline) {
    Node *node = stage->node;
    if (!stage_is_dataset(stage)) continue;
    if (stage_has(stage, DATASET_STORES)) add_suffix(plan, node);
    if (stage->op.kind == STAGE_CACHE)
      replace_handle(graph, node, "cache", STR("DummyMemoryCache"));
    if (stage_has(stage, DATASET_RANDOM) && node_named_input(node, "seed").node)
      replace_handle(graph, node, "seed_generator", STR("DummySeedGenerator"));
  }
  return !failed(graph->context);
}
