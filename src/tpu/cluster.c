#include "tpu/cluster.h"

static bool is_boundary(const Node *node) {
  return is_replicated_input(node) || node_is(node, "TPUReplicatedOutput") ||
         node_is(node, "TPUCompilationResult");
}

// `latest` gives the position, plus one, of the last cluster of each name.
static Cluster *cluster_named(ClusterList *clusters, Map *latest, Body *body, Str name) {
  Context *context = body->graph->context;
  MapEntry *entry = map_entry(context, latest, name);
  if (!entry) return NULL;
  if (!entry->number || clusters->items[entry->number - 1].body != body) {
    if (!vec_push(context, clusters, (Cluster){.name = name, .body = body})) return NULL;
    entry->number = (int64_t)clusters->count;
  }
  return &clusters->items[entry->number - 1];
}

static bool add_node(ClusterList *clusters, Map *latest, Node *node) {
  bool is_status = node_is(node, "TPUCompilationResult");
  Str name = node_string(node, is_status ? "_tpu_compilation_status" : CLUSTER_ATTR);
  if (name.size == 0 || (is_boundary(node) && !is_status)) return true;
  Cluster *cluster = cluster_named(clusters, latest, node->body, name);
  if (!cluster) return false;
  if (is_status) return vec_push(node_context(node), &cluster->statuses, node);
  if (!node_is(node, "TPUReplicateMetadata"))
    return vec_push(node_context(node), &cluster->nodes, node);
  if (cluster->metadata)
    return node_fail(node, STATUS_FAILED, "cluster %s already has %s", QUOTED(name),
                     LABEL(cluster->metadata));
  cluster->metadata = node;
  return true;
}

static void free_cluster(Context *context, Cluster *cluster) {
  vec_free(context, &cluster->nodes);
  vec_free(context, &cluster->statuses);
}

// The functions that a cluster calls may carry its mark, but are no clusters of their own.
static void drop_inner_marks(Context *context, ClusterList *clusters) {
  Map described = {0};
  for (size_t i = 0; i < clusters->count; i++)
    if (clusters->items[i].metadata) map_entry(context, &described, clusters->items[i].name);
  size_t kept = 0;
  for (size_t i = 0; i < clusters->count; i++) {
    Cluster *cluster = &clusters->items[i];
    if (cluster->metadata || (cluster->nodes.count && !map_find(&described, cluster->name)))
      clusters->items[kept++] = *cluster;
    else
      free_cluster(context, cluster);
  }
  clusters->count = kept;
  map_free(context, &described);
}

bool find_clusters(Graph *graph, ClusterList *clusters) {
  Map latest = {0};
  EACH_BODY (body, graph)
    EACH_NODE (node, body)
      if (!keep_going(graph->context) || !add_node(clusters, &latest, node)) break;
  map_free(graph->context, &latest);
  drop_inner_marks(graph->context, clusters);
  return !failed(graph->context);
}

void free_clusters(Context *context, ClusterList *clusters) {
  for (size_t i = 0; i < clusters->count; i++) free_cluster(context, &clusters->items[i]);
  vec_free(context, clusters);
}
