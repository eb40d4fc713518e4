// Says with ops what a cluster's padding map says: each padded input passes through an
// XlaSetDynamicDimensionSize for each of its padded dimensions.
#include "graph/build.h"
#include "rewrite/pass.h"
#include "tpu/cluster.h"

typedef struct {
  Node *consumer;
  size_t index;
} Use;

// A replicated input, and the cluster's uses of it.
typedef struct {
  Node *node;
  VEC(Use) uses;
} Input;

typedef struct {
  Graph *graph;
  const Cluster *cluster;
  Arena arena;
  Map positions; // By name.
  VEC(Input) inputs;
  InputIndex index;
  PaddingList paddings;
} Upgrade;

static bool note_use(Upgrade *upgrade, Edge *use) {
  Context *context = upgrade->graph->context;
  Node *input = use->producer;
  MapEntry *entry = map_entry(context, &upgrade->positions, input->name);
  if (!entry) return false;
  if (!entry->number) {
    if (!input_index_add(&upgrade->arena, &upgrade->index, input,
                         node_int(input, "index", NO_INPUT_INDEX), upgrade->inputs.count) ||
        !vec_push(context, &upgrade->inputs, (Input){.node = input}))
      return false;
    entry->number = (int64_t)upgrade->inputs.count;
  }
  return vec_push(context, &upgrade->inputs.items[entry->number - 1].uses,
                  (Use){use->consumer, edge_index(use)});
}

static bool find_inputs(Upgrade *upgrade) {
  const NodeList *nodes = &upgrade->cluster->nodes;
  for (size_t i = 0; i < nodes->count && keep_going(upgrade->graph->context); i++)
    for (size_t at = 0; at < nodes->items[i]->input_count; at++) {
      Edge *use = &nodes->items[i]->inputs[at];
      if (is_replicated_input(use->producer) && !note_use(upgrade, use)) return false;
    }
  return !failed(upgrade->graph->context);
}

static Value join_cluster(const Upgrade *upgrade, Node *node) {
  node_set_attr(upgrade->graph, node, STR(CLUSTER_ATTR), attr_string(upgrade->cluster->name));
  node_add_control_input(upgrade->graph, node, upgrade->cluster->metadata);
  return node_output(node, 0);
}

static Value set_dimension(const Upgrade *upgrade, Value value, Padding padding) {
  Graph *graph = upgrade->graph;
  const Node *metadata = upgrade->cluster->metadata;
  Value size = node_output(upgrade->inputs.items[padding.size].node, 0);
  if (value_dtype(size) != DT_INT32)
    node_fail(metadata, STATUS_FAILED, "padding_map entry %zu takes its size from %s, not an int32",
              padding.entry, LABEL(size.node));
  Value dimension =
      join_cluster(upgrade, constant_add_int(graph, metadata, DT_INT32, padding.dimension).node);
  return join_cluster(upgrade, node_add(graph, (NodeSpec){.op = STR("XlaSetDynamicDimensionSize"),
                                                          .beside = metadata,
                                                          INPUTS(value, dimension, size)}));
}

static bool apply_paddings(Upgrade *upgrade) {
  const PaddingList *paddings = &upgrade->paddings;
  for (size_t at = 0; at < paddings->count && keep_going(upgrade->graph->context);) {
    const Input *input = &upgrade->inputs.items[paddings->items[at].value];
    Value value = node_output(input->node, 0);
    for (size_t end = at + padding_run(paddings, at); at < end; at++)
      value = set_dimension(upgrade, value, paddings->items[at]);
    for (size_t i = 0; i < input->uses.count; i++) {
      Use use = input->uses.items[i];
      node_set_input(upgrade->graph, use.consumer, use.index, value);
    }
  }
  return !failed(upgrade->graph->context);
}

static bool upgrade_cluster(Graph *graph, const Cluster *cluster) {
  Attr padding_map =
      cluster->metadata ? node_attr(cluster->metadata, STR("padding_map")) : (Attr){0};
  if (!attr_exists(padding_map) || (padding_map.is_list && attr_count(padding_map) == 0))
    return true;
  Context *context = graph->context;
  Upgrade upgrade = {.graph = graph, .cluster = cluster, .arena = {.context = context}};
  if (find_inputs(&upgrade) &&
      read_paddings(&upgrade.paddings, cluster->metadata, padding_map, &upgrade.index) &&
      apply_paddings(&upgrade))
    node_set_attr(graph, cluster->metadata, STR("padding_map"), attr_list(&upgrade.arena, NULL, 0));
  for (size_t i = 0; i < upgrade.inputs.count; i++)
    vec_free(context, &upgrade.inputs.items[i].uses);
  vec_free(context, &upgrade.inputs);
  vec_free(context, &upgrade.paddings);
  map_free(context, &upgrade.positions);
  map_free(context, &upgrade.index.positions);
  arena_free(&upgrade.arena);
  return !failed(context);
}

static bool decline_if_outlined(Graph *graph) {
  EACH_BODY (body, graph)
    EACH_NODE (node, body)
      if (node_call_target(node) && attr_count(node_own_attr(node, STR(CALL_PADDING_ATTR))))
        return node_fail(node, STATUS_DECLINED,
                         "its cluster is outlined already; upgrade the padding before tpu_outline");
  return true;
}

static bool run(Graph *graph, const Param *params) {
  (void)params;
  ClusterList clusters = {0};
  if (decline_if_outlined(graph) && find_clusters(graph, &clusters))
    for (size_t i = 0; i < clusters.count && upgrade_cluster(graph, &clusters.items[i]);) i++;
  free_clusters(graph->context, &clusters);
  return !failed(graph->context);
}

const Pass pass_tpu_upgrade_padding = {
    .name = "tpu_upgrade_padding",
    .doc = "Replaces TPU padding maps with the XlaSetDynamicDimensionSize ops that today's "
           "TensorFlow writes. The clusters must not have been outlined.",
    .keeps_shapes = true,
    .run = run,
};
