#include "model/weights.h"

#include "model/initializers.h"
#include "model/saver.h"

enum { MOST_FORWARDERS = 8 };

// TensorFlow names an initializer after its variable.
static bool only_loads(const Node *write, const Node *variable) {
  if (!node_sets_variable(write)) return false;
  const Node *source = node_input(write, 1).node;
  for (int i = 0;
       i < MOST_FORWARDERS && node_has_trait(source, TRAIT_FORWARDS) && source->input_count == 1;
       i++)
    source = node_input(source, 0).node;
  return node_is(source, "RestoreV2") ||
         (str_starts_with(write->name, variable->name) &&
          str_is(str_drop(write->name, variable->name.size), "/Assign"));
}

static bool leaves_alone(const Arrival *arrival) {
  const Node *user = arrival->user;
  if (arrival->is_mixed) return false;
  if (node_has_trait(user, TRAIT_WRITES_VARIABLE)) return only_loads(user, arrival->source);
  DType expected = node_expected_dtype(user, arrival->input);
  return node_has_trait(user, TRAIT_READS_VARIABLE) || node_is(user, "DisableCopyOnRead") ||
         (expected && expected != DT_RESOURCE && !dtype_is_ref(expected));
}

static void forget_changing(Weights *weights, const NodeList *variables) {
  const ValueFlow *flow = &weights->flow;
  for (size_t i = 0; i < flow->arrivals.count; i++)
    if (!leaves_alone(&flow->arrivals.items[i]))
      weights->restored[flow->arrivals.items[i].source->id].key = (Str){0};
  for (size_t i = 0; i < variables->count; i++) {
    const Node *variable = variables->items[i], *leader = flow_group(flow, variable);
    if (leader != variable || weights->restored[variable->id].override.node)
      weights->restored[variable->id].key = weights->restored[leader->id].key = (Str){0};
  }
}

static void study(Weights *weights) {
  Graph *graph = weights->graph;
  Context *context = weights->arena.context = graph->context;
  weights->is_studied = true;
  NodeList variables = {0};
  EACH_NODE (node, graph->main)
    if (node_is_variable(node)) (void)vec_push(context, &variables, node);
  weights->restored = saver_restored(&weights->arena, graph);
  if (value_flow_trace(&weights->flow, graph, &variables) && weights->restored) {
    forget_changing(weights, &variables);
    weights->node_count = graph->node_count;
  }
  vec_free(context, &variables);
}

bool weights_read(void *data, Arena *arena, const Node *node, Tensor *value) {
  Weights *weights = data;
  if (!(node_is_variable(node) || node_is(node, "ReadVariableOp")) ||
      !graph_has_checkpoint(weights->graph))
    return false;
  if (!weights->is_studied) study(weights);
  if (node->id >= weights->node_count) return false;
  const Node *variable = node_is_variable(node) ? node : flow_at_input(&weights->flow, node, 0);
  return variable && weights->restored[variable->id].key.data &&
         read_restored(arena, variable, weights->restored[variable->id], value);
}

void weights_free(Weights *weights) {
  if (!weights->is_studied) return;
  value_flow_free(&weights->flow);
  arena_free(&weights->arena);
}
