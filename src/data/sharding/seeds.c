#include "data/sharding/seeds.h"

#include "data/stage.h"

// ShuffleDatasetV2 keeps its seeds in its generator.
static const Node *seed_holder(const Pipeline *pipeline, const Stage *stage) {
  const Node *generator =
      pipeline_origin(pipeline, node_named_input(stage->node, "seed_generator")).node;
  return generator && !node_named_input(stage->node, "seed").node ? generator : stage->node;
}

static bool read_seeds(Pipeline *pipeline, const Stage *stage, int64_t seeds[2]) {
  const Node *holder = seed_holder(pipeline, stage);
  return pipeline_int(pipeline, node_named_input(holder, "seed"), &seeds[0]) &&
         pipeline_int(pipeline, node_named_input(holder, "seed2"), &seeds[1]);
}

bool stage_is_seeded(Pipeline *pipeline, const Stage *stage) {
  int64_t seeds[2];
  return !read_seeds(pipeline, stage, seeds) || seeds[0] || seeds[1];
}

static Str varying_attr(const Stage *stage) {
  return stage_shuffles(stage) ? STR("reshuffle_each_iteration")
                               : STR("rerandomize_each_iteration");
}

bool stage_varies_by_epoch(const Stage *stage) {
  Attr varies = node_attr(stage->node, varying_attr(stage));
  return attr_is(varies, ATTR_BOOL) ? varies.boolean : stage_shuffles(stage);
}

// Stages draw alike when they have the same seeds, or are copies of one that keeps its order.
static Str stream_key(Pipeline *pipeline, const Stage *stage) {
  int64_t seeds[2];
  if (read_seeds(pipeline, stage, seeds) && (seeds[0] || seeds[1]))
    return arena_copy(&pipeline->arena, RAW_BYTES(seeds));
  Value generator = pipeline_origin(pipeline, node_named_input(stage->node, "seed_generator"));
  if (!generator.node || stage_varies_by_epoch(stage)) return (Str){0};
  Attr handle = node_attr(generator.node, STR("value"));
  if (!attr_is(handle, ATTR_TENSOR)) return (Str){0};
  return handle.content.size ? handle.content : handle.bytes;
}

// Workers may differ in which of their seeds are equal, so only a zip may depend on that.
static int64_t pick_stream(Pinner *pinner, const Stage *stage, bool is_zipped) {
  int64_t own = ++pinner->stream_count;
  Str key = is_zipped ? stream_key(pinner->pipeline, stage) : (Str){0};
  MapEntry *stream = key.size ? map_entry(pinner->pipeline->context, &pinner->streams, key) : NULL;
  if (stream && !stream->number) stream->number = own;
  return stream ? stream->number : own;
}

bool pinner_pin(Pinner *pinner, const Stage *stage, bool is_zipped) {
  Graph *graph = pinner->pipeline->graph;
  Node *node = stage->node;
  Value seed = constant_add_int(graph, node, DT_INT64, pinner->seed);
  Value seed2 = constant_add_int(graph, node, DT_INT64, pick_stream(pinner, stage, is_zipped));
  if (node_is(node, "ShuffleDatasetV2") && node->input_count == 3) {
    node_set_op(graph, node, STR("ShuffleDataset"));
    node_set_inputs(graph, node, (Value[]){node_input(node, 0), node_input(node, 1), seed, seed2},
                    4);
    node_remove_unused(graph, stage_input(stage, 2)->node);
  } else if (!node_named_input(node, "seed2").node) {
    return node_fail(node, STATUS_DECLINED, "it is random, and has no input 'seed2' to pin");
  } else {
    stage_set_input(graph, node, "seed", seed);
    stage_set_input(graph, node, "seed2", seed2);
  }
  if (pinner->is_for_all_epochs && stage_varies_by_epoch(stage))
    node_set_attr(graph, node, varying_attr(stage), attr_bool(false));
  return !failed(graph->context);
}

void pinner_free(Pinner *pinner) {
  map_free(pinner->pipeline->context, &pinner->streams);
}
