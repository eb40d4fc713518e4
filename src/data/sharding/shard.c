#include "data/sharding/shard.h"

#include "data/sharding/same_order.h"
#include "graph/build.h"
#include "graph/replace.h"

bool sharding_run(Graph *graph, const Param *params, bool (*shard)(Sharding *sharding)) {
  Context *context = graph->context;
  Sharding sharding = {.graph = graph,
                       .params = params,
                       .worker_count = params[SHARD_NUM_WORKERS].integer,
                       .index = params[SHARD_INDEX].integer};
  if (pipeline_open(&sharding.pipeline, graph)) shard(&sharding);
  pipeline_close(&sharding.pipeline);
  vec_free(context, &sharding.shards);
  vec_free(context, &sharding.roots);
  vec_free(context, &sharding.pinned);
  return !failed(context);
}

void sharding_record(Sharding *sharding, Node *shard, Node *root) {
  vec_push(sharding->graph->context, &sharding->shards, shard);
  if (root) vec_push(sharding->graph->context, &sharding->roots, root);
}

// A custom reader that does not say otherwise gives strings, as TensorFlow's do.
static bool reader_structure(Pipeline *pipeline, Attr *types, Attr *shapes) {
  Attr type = attr_type(DT_STRING), shape = attr_shape(&pipeline->arena, SHAPE_SCALAR);
  *types = attr_list(&pipeline->arena, &type, 1);
  *shapes = attr_list(&pipeline->arena, &shape, 1);
  return !failed(pipeline->context);
}

// The types and shapes of a dataset's elements, which a call leaves to its function to say.
static bool find_structure(Pipeline *pipeline, Value dataset, Attr *types, Attr *shapes) {
  for (size_t depth = 0; dataset.node && depth < pipeline->graph->bodies.count; depth++) {
    dataset = pipeline_origin(pipeline, dataset);
    if (dataset_structure(&pipeline->arena, dataset, types, shapes)) return true;
    const Stage *call = stage_of(pipeline, dataset.node);
    if (call && stage_has(call, DATASET_READER)) return reader_structure(pipeline, types, shapes);
    if (!call || !call->callees.count) break;
    const NodeList *results = &call->callees.items[0]->results;
    if ((size_t)dataset.port >= results->count) break;
    dataset = node_input(results->items[dataset.port], 0);
  }
  return false;
}

Node *sharding_insert(Sharding *sharding, Place place, int64_t first, bool require_non_empty) {
  Graph *graph = sharding->graph;
  if (failed(graph->context)) return NULL;
  Value input = place_value(&sharding->pipeline, place);
  Attr types, shapes;
  if (!find_structure(&sharding->pipeline, input, &types, &shapes)) {
    node_fail(input.node, STATUS_DECLINED,
              "cannot be sharded, as it does not say what types its elements have");
    return NULL;
  }
  uint32_t first_new = graph->node_count;
  Value count = constant_add_int(graph, input.node, DT_INT64, sharding->worker_count);
  Value index = constant_add_int(graph, input.node, DT_INT64, first);
  Node *shard =
      node_add(graph, (NodeSpec){.op = STR("ShardDataset"),
                                 .beside = input.node,
                                 INPUTS(input, count, index),
                                 ATTRS({STR("output_types"), types}, {STR("output_shapes"), shapes},
                                       {STR("require_non_empty"), attr_bool(require_non_empty)})});
  if (place.consumer)
    node_set_input(graph, place.consumer, place.index, node_output(shard, 0));
  else
    value_insert_after(graph, input, node_output(shard, 0), first_new);
  sharding_record(sharding, shard, input.node);
  return failed(graph->context) ? NULL : shard;
}

bool sharding_settle_order(Sharding *sharding) {
  if (failed(sharding->graph->context) || sharding->worker_count == 1)
    return !failed(sharding->graph->context);
  return same_order_enforce(&sharding->pipeline, &sharding->roots,
                            sharding->params[SHARD_SEED].integer, &sharding->pinned) &&
         caches_detach(&sharding->pipeline);
}

void sharding_warn_of_hints(Sharding *sharding) {
  Pipeline *pipeline = &sharding->pipeline;
  for (size_t i = 0; i < pipeline->order.count; i++)
    if (stage_is_hint(pipeline, pipeline->order.items[i]))
      graph_warn(sharding->graph, pipeline->order.items[i]->node,
                 "TensorFlow cannot run this hint, and only policy=HINT fills it in");
}
