#include "reports/census/network.h"

#include "graph/node.h"

#include <stdlib.h>

static bool check_node(const Node *node) {
  if (node->flags & NODE_DUPLICATE)
    return node_fail(node, STATUS_BAD_INPUT, "duplicate name: an earlier node has it too");
  for (uint32_t i = 0; i < node_edge_count(node); i++) {
    const Node *producer = node->inputs[i].producer;
    if (producer->flags & NODE_MISSING)
      return node_fail(node, STATUS_BAD_INPUT, "missing input: %s names no node",
                       QUOTED(producer->name));
  }
  return true;
}

static bool check_graph(Graph *graph) {
  bool *was_warned_of = mem_zeroed(graph->context, graph->ops.entries.count + 1, sizeof(bool));
  EACH_BODY (body, graph) {
    EACH_NODE (node, body) {
      if (!keep_going(graph->context) || !check_node(node)) break;
      if (node->op->def || was_warned_of[node->op->id] || node_call_target(node)) continue;
      was_warned_of[node->op->id] = true;
      graph_warn(graph, node, "unknown op %s: its inputs count as plain numbered ports",
                 QUOTED(node->op->name));
    }
  }
  mem_free(graph->context, was_warned_of);
  return !failed(graph->context);
}

// The sources of these edges, which stand or fall together.
static uint32_t add_bundle(Network *network, const Edge *edges, size_t count, size_t size) {
  if (count < 2) return 0;
  uint32_t sources[MAX_CENSUS_SIZE], found = 0;
  for (const Edge *edge = edges; edge < edges + count; edge++) {
    bool is_new = !node_is_pseudo(edge->producer);
    for (uint32_t i = 0; is_new && i < found; i++) is_new = sources[i] != edge->producer->id;
    if (is_new && found == size) return BUNDLE_TOO_LARGE;
    if (is_new) sources[found++] = edge->producer->id;
  }
  if (found < 2 || !vec_reserve(node_context(edges->consumer), &network->bundles, found + 1))
    return 0;
  uint32_t position = (uint32_t)network->bundles.count;
  network->bundles.items[position] = found;
  memcpy(&network->bundles.items[position + 1], sources, found * sizeof *sources);
  network->bundles.count += found + 1;
  return position;
}

// Fills each node's range from its end, which leaves first_tie at its start.
static void add_ties(Network *network, const Node *node, size_t size) {
  bool is_list = node->op->def && op_def_takes_list(node->op->def);
  bool shares_port = node_is_commutative(node) && (!is_list || node->op->def->input_count == 1);
  uint32_t data =
      shares_port || is_list ? add_bundle(network, node->inputs, node->input_count, size) : 0;
  uint32_t control = node->control_count ? add_bundle(network, node->inputs + node->input_count,
                                                      node->control_count, size)
                                         : 0;
  for (uint32_t i = 0; i < node_edge_count(node); i++) {
    const Edge *edge = &node->inputs[i];
    if (node_is_pseudo(edge->producer)) continue;
    bool is_control = edge->port == PORT_CONTROL;
    Tie tie = {.other = edge->producer->id,
               .output = edge->port,
               .input = is_control    ? PORT_CONTROL
                        : shares_port ? PORT_SHARED
                                      : (int32_t)i,
               .bundle = is_control ? control : data,
               .is_input = true};
    network->ties[--network->first_tie[node->id]] = tie;
    if (edge->producer == node) continue;
    tie.other = node->id;
    tie.is_input = false;
    network->ties[--network->first_tie[edge->producer->id]] = tie;
  }
}

// Leaves first_tie at the end of each node's range.
static size_t count_ties(Network *network, const Graph *graph) {
  EACH_BODY (body, graph) {
    EACH_NODE (node, body) {
      for (uint32_t i = 0; i < node_edge_count(node); i++) {
        const Node *producer = node->inputs[i].producer;
        if (node_is_pseudo(producer)) continue;
        network->first_tie[node->id]++;
        network->first_tie[producer->id] += producer != node;
      }
    }
  }
  for (size_t id = 1; id <= graph->node_count; id++)
    network->first_tie[id] += network->first_tie[id - 1];
  return network->first_tie[graph->node_count];
}

static int compare_ties(const void *left, const void *right) {
  const Tie *a = left, *b = right;
  return COMPARE(a->other, b->other);
}

bool network_build(Network *network, Graph *graph, size_t size) {
  Context *context = graph->context;
  *network = (Network){0};
  if (!check_graph(graph) || !vec_push(context, &network->bundles, 0)) return false;
  network->first_tie = mem_zeroed(context, (size_t)graph->node_count + 1, sizeof(size_t));
  if (!network->first_tie) return false;
  network->ties = mem_zeroed(context, count_ties(network, graph) + 1, sizeof(Tie));
  if (!network->ties) return false;
  EACH_BODY (body, graph)
    EACH_NODE (node, body) add_ties(network, node, size);
  for (size_t id = 0; id < graph->node_count; id++) {
    size_t first = network->first_tie[id], count = network->first_tie[id + 1] - first;
    if (count > 1) qsort(network->ties + first, count, sizeof(Tie), compare_ties);
  }
  return !failed(context);
}

void network_free(Context *context, Network *network) {
  mem_free(context, network->first_tie);
  mem_free(context, network->ties);
  vec_free(context, &network->bundles);
}
