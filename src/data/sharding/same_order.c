#include "data/sharding/same_order.h"

#include "data/sharding/audit.h"
#include "data/stage.h"
#include "graph/build.h"

typedef struct {
  Pipeline *pipeline;
  int64_t seed, stream_count;
  Map streams; // From a seed generator's handle to the second seed of the shuffles that share it.
} Pinner;

// Returns a flag for each stage, by position.
static bool *mark_upstream(Pipeline *pipeline, const NodeList *roots) {
  Context *context = pipeline->context;
  bool *is_upstream = ARENA_NEW(&pipeline->arena, bool, pipeline->order.count);
  NodeList pending = {0};
  for (size_t i = 0; i < roots->count; i++) vec_push(context, &pending, roots->items[i]);
  while (pending.count && keep_going(context)) {
    const Stage *stage = stage_of(pipeline, vec_pop(&pending));
    if (!stage || is_upstream[stage->position]) continue;
    is_upstream[stage->position] = true;
    for (uint32_t i = 0; i < stage->node->input_count; i++)
      vec_push(context, &pending, node_input(stage->node, i).node);
    for (size_t i = 0; i < stage->callees.count; i++) {
      const NodeList *results = &stage->callees.items[i]->results;
      for (size_t j = 0; j < results->count; j++)
        vec_push(context, &pending, node_input(results->items[j], 0).node);
    }
  }
  vec_free(context, &pending);
  return is_upstream;
}

static void detach_handle(Graph *graph, Node *node, const char *input, Str dummy_op) {
  Node *handle = node_named_input(node, input).node;
  if (!handle || str_equal(handle->op->name, dummy_op)) return;
  Node *dummy = node_add(graph, (NodeSpec){.op = dummy_op, .beside = node});
  stage_set_input(graph, node, input, node_output(dummy, 0));
}

// Shuffles are independent of each other, except the copies of one that keeps its order from epoch
// to epoch: the parts that take and skip cut from those must not overlap.
static int64_t pick_stream(Pinner *pinner, const Node *node) {
  Value generator = pipeline_origin(pinner->pipeline, node_named_input(node, "seed_generator"));
  Attr reshuffles = node_attr(node, STR("reshuffle_each_iteration"));
  if (!generator.node || !attr_is(reshuffles, ATTR_BOOL) || reshuffles.boolean)
    return ++pinner->stream_count;
  Attr handle = node_attr(generator.node, STR("value"));
  if (!attr_is(handle, ATTR_TENSOR)) return ++pinner->stream_count;
  Str key = handle.content.size ? handle.content : handle.bytes;
  MapEntry *stream = map_entry(pinner->pipeline->context, &pinner->streams, key);
  if (stream && !stream->number) stream->number = ++pinner->stream_count;
  return stream ? stream->number : 0;
}

// ShuffleDatasetV2 has only a generator, so it becomes the version that has only seeds.
static void give_seed_inputs(Pipeline *pipeline, Node *shuffle) {
  Graph *graph = pipeline->graph;
  Node *generator = pipeline_origin(pipeline, node_input(shuffle, 2)).node;
  Value seed = generator ? node_named_input(generator, "seed") : (Value){0};
  Value seed2 = seed.node ? node_named_input(generator, "seed2") : (Value){0};
  if (!seed2.node) seed = seed2 = constant_add_int(graph, shuffle, DT_INT64, 0);
  Value inputs[] = {node_input(shuffle, 0), node_input(shuffle, 1), seed, seed2};
  node_set_op(graph, shuffle, STR("ShuffleDataset"));
  node_set_inputs(graph, shuffle, inputs, COUNT_OF(inputs));
  if (generator) node_remove_unused(graph, generator);
}

static bool has_seeds(Pipeline *pipeline, const Stage *stage) {
  return stage_int(pipeline, stage, "seed", 1) || stage_int(pipeline, stage, "seed2", 1);
}

// Returns whether the node was unseeded.
static bool pin_random(Pinner *pinner, const Stage *stage) {
  Graph *graph = pinner->pipeline->graph;
  Node *node = stage->node;
  if (node_is(node, "ShuffleDatasetV2") && node->input_count == 3)
    give_seed_inputs(pinner->pipeline, node);
  bool is_unseeded = !has_seeds(pinner->pipeline, stage);
  if (is_unseeded) {
    int64_t stream = pick_stream(pinner, node);
    stage_set_input(graph, node, "seed", constant_add_int(graph, node, DT_INT64, pinner->seed));
    stage_set_input(graph, node, "seed2", constant_add_int(graph, node, DT_INT64, stream));
  }
  // While the original dataset is alive, its generator would win over the seeds.
  detach_handle(graph, node, "seed_generator", STR("DummySeedGenerator"));
  return is_unseeded;
}

// The same for tf.random.shuffle, whose seeds are attributes.
static bool pin_tensor_shuffle(Pinner *pinner, Node *node) {
  Graph *graph = pinner->pipeline->graph;
  if (!node_is(node, "RandomShuffle") || random_op_is_seeded(node)) return false;
  return node_set_attr(graph, node, STR("seed"), attr_int(pinner->seed)) &&
         node_set_attr(graph, node, STR("seed2"), attr_int(++pinner->stream_count));
}

bool same_order_enforce(Pipeline *pipeline, const NodeList *roots, int64_t seed, NodeList *pinned) {
  Context *context = pipeline->context;
  const bool *is_upstream = mark_upstream(pipeline, roots);
  if (failed(context) || !audit_order(pipeline, roots, is_upstream)) return false;
  Pinner pinner = {.pipeline = pipeline, .seed = seed};
  bool has_parallel = false;
  for (size_t i = 0; i < pipeline->order.count && keep_going(context); i++) {
    const Stage *stage = pipeline->order.items[i];
    if (!is_upstream[i]) continue;
    bool is_pinned = stage_has(stage, DATASET_RANDOM) ? pin_random(&pinner, stage)
                                                      : pin_tensor_shuffle(&pinner, stage->node);
    if (stage_has(stage, DATASET_PARALLEL)) {
      is_pinned |= stage_keep_order(pipeline->graph, stage->node);
      has_parallel = true;
    }
    if (is_pinned) vec_push(context, pinned, stage->node);
  }
  map_free(context, &pinner.streams);
  // Options hold for the whole pipeline, wherever they stand.
  for (size_t i = 0; has_parallel && i < pipeline->order.count && keep_going(context); i++) {
    Stage *stage = pipeline->order.items[i];
    if (stage->op.kind == STAGE_OPTIONS && stage_keep_order(pipeline->graph, stage->node))
      vec_push(context, pinned, stage->node);
  }
  return !failed(context);
}

bool caches_detach(Pipeline *pipeline) {
  for (size_t i = 0; i < pipeline->order.count && keep_going(pipeline->context); i++) {
    const Stage *stage = pipeline->order.items[i];
    if (stage->op.kind == STAGE_CACHE && !dataset_uses_files(stage->node))
      detach_handle(pipeline->graph, stage->node, "cache", STR("DummyMemoryCache"));
  }
  return !failed(pipeline->context);
}
