// Replaces each TPU cluster with a function and one call of it for each replica.
#include "graph/build.h"
#include "graph/replace.h"
#include "rewrite/pass.h"
#include "tpu/outline.h"

#include <inttypes.h>

enum { MOST_REPLICAS = 1 << 16, CALL_ATTR_COUNT = 7 };

typedef struct {
  Outline outline;
  size_t replica_count;
  Node *start, *finish; // NoOps before and after all the calls.
  Node **calls;
} Replication;

static bool count_replicas(Replication *replication) {
  const Node *metadata = replication->outline.cluster->metadata;
  int64_t count = metadata ? node_int(metadata, "num_replicas", 0) : 1;
  replication->replica_count = (size_t)count;
  return (count >= 1 && count <= MOST_REPLICAS) ||
         node_fail(metadata, STATUS_FAILED, "num_replicas must be from 1 to %d, but is %" PRId64,
                   MOST_REPLICAS, count);
}

// A packed input is one value that stands for every replica's.
static size_t values_needed(const Replication *replication, const Node *input) {
  return node_bool(input, "is_packed") ? 1 : replication->replica_count;
}

static Attr input_indices(Replication *replication) {
  Outline *outline = &replication->outline;
  Attr *indices = ARENA_NEW(&outline->arena, Attr, outline->operands.count);
  InputIndex taken = {0};
  for (size_t i = 0; i < outline->operands.count && keep_going(outline->graph->context); i++) {
    const Node *input = outline->operands.items[i].node;
    indices[i] = attr_int(NO_INPUT_INDEX);
    if (!is_replicated_input(input)) continue;
    indices[i].integer = node_int(input, "index", NO_INPUT_INDEX);
    input_index_add(&outline->arena, &taken, input, indices[i].integer, i);
    if (input->input_count != values_needed(replication, input))
      node_fail(input, STATUS_FAILED, "it has %" PRIu32 " inputs, but cluster %s needs %zu",
                input->input_count, QUOTED(outline->cluster->name),
                values_needed(replication, input));
  }
  map_free(outline->graph->context, &taken.positions);
  if (failed(outline->graph->context)) return (Attr){0};
  return attr_list(&outline->arena, indices, outline->operands.count);
}

static Attr result_types(Outline *outline) {
  const NodeList *results = &outline->function->results;
  Attr *types = ARENA_NEW(&outline->arena, Attr, results->count);
  if (!types) return (Attr){0};
  for (size_t i = 0; i < results->count; i++)
    types[i] = attr_type(dtype_base(value_dtype(node_input(results->items[i], 0))));
  return attr_list(&outline->arena, types, results->count);
}

// Ops such as XlaSetDynamicDimensionSize run on a CPU only when they are compiled.
static bool needs_xla(const Cluster *cluster) {
  for (size_t i = 0; i < cluster->nodes.count; i++)
    if (str_starts_with(cluster->nodes.items[i]->op->name, STR("Xla"))) return true;
  return false;
}

// TensorFlow has a hundred more ops for TPUs alone, and says so in their names.
static bool needs_tpu(const Node *node) {
  return node_has_trait(node, TRAIT_NEEDS_TPU) || str_contains(node->op->name, STR("TPU"));
}

static void warn_of_tpu_ops(Graph *graph, const Cluster *cluster) {
  for (size_t i = 0; i < cluster->nodes.count; i++) {
    if (!needs_tpu(cluster->nodes.items[i])) continue;
    graph_warn(graph, cluster->nodes.items[i], "only a TPU can run this op, even when outlined");
    return;
  }
}

static Str name_in_cluster(Outline *outline, const char *name) {
  Str cluster = outline->cluster->name;
  return arena_format(&outline->arena, "%.*s/%s", (int)cluster.size, cluster.data, name);
}

static Node *add_barrier(Outline *outline, const char *name) {
  return node_add(outline->graph, (NodeSpec){.op = STR("NoOp"),
                                             .body = outline->cluster->body,
                                             .name = name_in_cluster(outline, name)});
}

static Node *add_call(Replication *replication, size_t replica, NodeSpec spec, Value *inputs) {
  Outline *outline = &replication->outline;
  for (size_t i = 0; i < outline->operands.count; i++) {
    inputs[i] = outline->operands.items[i];
    const Node *input = inputs[i].node;
    if (is_replicated_input(input))
      inputs[i] = node_input(input, input->input_count > 1 ? replica : 0);
  }
  spec.name = name_in_cluster(outline, "replica_");
  spec.name =
      arena_format(&outline->arena, "%.*s%zu", (int)spec.name.size, spec.name.data, replica);
  Node *call = node_add(outline->graph, spec);
  node_set_attr(outline->graph, call, STR(CALL_REPLICA_ATTR), attr_int((int64_t)replica));
  node_add_control_input(outline->graph, call, replication->start);
  node_add_control_input(outline->graph, replication->finish, call);
  return call;
}

static bool add_calls(Replication *replication) {
  Outline *outline = &replication->outline;
  const Cluster *cluster = outline->cluster;
  Attr padding_map =
      cluster->metadata ? node_attr(cluster->metadata, STR("padding_map")) : (Attr){0};
  NamedAttr attrs[CALL_ATTR_COUNT] = {
      {STR("f"), attr_func(&outline->arena, outline->function->name, NULL, 0)},
      {STR("Tout"), result_types(outline)},
      {STR(CALL_CLUSTER_ATTR), attr_string(cluster->name)},
      {STR(CALL_REPLICA_COUNT_ATTR), attr_int((int64_t)replication->replica_count)},
      {STR(CALL_INDICES_ATTR), input_indices(replication)},
      {STR(CALL_PADDING_ATTR), padding_map},
      {STR("_XlaMustCompile"), needs_xla(cluster) ? attr_bool(true) : (Attr){0}},
  };
  Value *inputs = ARENA_NEW(&outline->arena, Value, outline->operands.count);
  NodeSpec spec = {.op = STR("StatefulPartitionedCall"),
                   .body = cluster->body,
                   .inputs = inputs,
                   .input_count = outline->operands.count,
                   .attrs = attrs,
                   .attr_count = attrs_normalize(&outline->arena, attrs, COUNT_OF(attrs))};
  replication->calls = ARENA_NEW(&outline->arena, Node *, replication->replica_count);
  replication->start = add_barrier(outline, "start");
  replication->finish = add_barrier(outline, "finish");
  for (size_t i = 0; i < replication->replica_count && keep_going(outline->graph->context); i++)
    replication->calls[i] = add_call(replication, i, spec, inputs);
  return !failed(outline->graph->context);
}

// An IdentityN keeps the name and the ports by which the replicas' results may be fetched.
static bool replace_output(Replication *replication, Node *output, uint32_t result) {
  Outline *outline = &replication->outline;
  if (node_int(output, "num_replicas", 0) != (int64_t)replication->replica_count)
    return node_fail(output, STATUS_FAILED, "its num_replicas is not the %zu of cluster %s",
                     replication->replica_count, QUOTED(outline->cluster->name));
  Value *values = ARENA_NEW(&outline->arena, Value, replication->replica_count);
  if (!values) return false;
  for (size_t i = 0; i < replication->replica_count; i++)
    values[i] = node_output(replication->calls[i], (int32_t)result);
  Node *replacement =
      node_add(outline->graph, (NodeSpec){.op = STR("IdentityN"),
                                          .beside = output,
                                          .inputs = values,
                                          .input_count = replication->replica_count});
  return node_replace(outline->graph, output, replacement);
}

// Any other consumer gets the first replica's value, as in TensorFlow. Those move first, as the
// others change the nodes around them.
static bool move_result_uses(Replication *replication) {
  Outline *outline = &replication->outline;
  for (int outputs = 0; outputs < 2; outputs++) {
    for (size_t i = 0; i < outline->result_uses.count && keep_going(outline->graph->context); i++) {
      ResultUse use = outline->result_uses.items[i];
      if (node_is(use.consumer, "TPUReplicatedOutput") != outputs) continue;
      if (outputs)
        replace_output(replication, use.consumer, use.result);
      else
        node_set_input(outline->graph, use.consumer, use.input,
                       node_output(replication->calls[0], (int32_t)use.result));
    }
  }
  return !failed(outline->graph->context);
}

// An empty CompilationResultProto says that all went well.
static bool replace_status(Graph *graph, Node *status) {
  uint32_t first_new = graph->node_count;
  Str empty = STR("");
  Tensor success = {DT_STRING, SHAPE_SCALAR, 1, 1, &empty};
  Value value = constant_add(graph, (NodeSpec){.body = status->body}, &success);
  return node_replace_values(graph, status, &value, 1, first_new);
}

static bool remove_cluster(Replication *replication) {
  const Outline *outline = &replication->outline;
  const Cluster *cluster = outline->cluster;
  Graph *graph = outline->graph;
  for (size_t i = 0; i < cluster->nodes.count && keep_going(graph->context); i++)
    node_move_control_uses(graph, cluster->nodes.items[i], replication->finish);
  nodes_remove(graph, cluster->nodes.items, cluster->nodes.count);
  for (size_t i = 0; i < outline->prerequisites.count; i++)
    node_add_control_input(graph, replication->start, outline->prerequisites.items[i]);
  for (size_t i = 0; i < cluster->statuses.count; i++)
    replace_status(graph, cluster->statuses.items[i]);
  if (cluster->metadata) {
    node_copy_control_inputs(graph, replication->start, cluster->metadata);
    node_remove(graph, cluster->metadata);
  }
  return !failed(graph->context);
}

static bool outline_cluster(Graph *graph, const Cluster *cluster) {
  Replication replication = {
      .outline = {.graph = graph, .cluster = cluster, .arena = {.context = graph->context}}};
  warn_of_tpu_ops(graph, cluster);
  bool is_done = count_replicas(&replication) && outline_function(&replication.outline) &&
                 add_calls(&replication) && move_result_uses(&replication) &&
                 remove_cluster(&replication);
  outline_free(&replication.outline);
  return is_done;
}

static bool has_data_use(const Node *node) {
  EACH_USE (use, node)
    if (use->port != PORT_CONTROL) return true;
  return false;
}

// Clusters may share a replicated input, so these go last.
static bool remove_boundaries(Graph *graph) {
  EACH_BODY (body, graph) {
    EACH_NODE (node, body) {
      bool is_input = is_replicated_input(node);
      if (node_is(node, "TPUReplicatedOutput") || (is_input && has_data_use(node)))
        return node_fail(node, STATUS_DECLINED, "it is connected to a node outside any cluster");
      if (!keep_going(graph->context) || (is_input && !node_remove(graph, node))) return false;
    }
  }
  return true;
}

static bool run(Graph *graph, const Param *params) {
  (void)params;
  ClusterList clusters = {0};
  find_clusters(graph, &clusters);
  for (size_t i = 0; i < clusters.count && keep_going(graph->context); i++)
    outline_cluster(graph, &clusters.items[i]);
  if (clusters.count && !failed(graph->context)) remove_boundaries(graph);
  free_clusters(graph->context, &clusters);
  return !failed(graph->context);
}

const Pass pass_tpu_outline = {
    .name = "tpu_outline",
    .doc = "Moves each TPU cluster into a function, with one call for each replica. The calls "
           "carry the cluster's padding map and each operand's replicated input index.",
    .keeps_shapes = true,
    .run = run,
};
