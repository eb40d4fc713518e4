// Turns the collectives whose keys are attributes into those whose keys are inputs.
#include "collectives/job.h"
#include "graph/build.h"
#include "rewrite/pass.h"

#include <inttypes.h>
#include <stdio.h>

static const char *const KEYS[] = {"group_size", "group_key", "instance_key"};

// The later ops have no `wait_for`, and a control edge is at least as strict.
static bool replace_listed_wait(Graph *graph, const Job *job, Link link) {
  const Collective *waiter = &job->collectives.items[link.waiter];
  if (link.awaited == NO_COLLECTIVE)
    return node_fail(waiter->node, STATUS_DECLINED,
                     "its wait_for lists instance %" PRId64 ", which is not in the graph",
                     link.listed_key);
  const Collective *awaited = &job->collectives.items[link.awaited];
  if (awaited->node->body != waiter->node->body || awaited->node == waiter->node ||
      awaited->is_guarded)
    return node_fail(waiter->node, STATUS_DECLINED, "no control edge can stand for its wait for %s",
                     LABEL(awaited->node));
  return node_add_control_input(graph, waiter->node, awaited->node);
}

static bool replace_listed_waits(Graph *graph) {
  Job job = job_new(graph->context);
  job_trace(&job, graph, TRACE_EVERY_FUNCTION);
  for (size_t i = 0; i < job.links.count && keep_going(graph->context); i++)
    if (job.links.items[i].reason == WAIT_LISTED)
      replace_listed_wait(graph, &job, job.links.items[i]);
  job_free(&job);
  return !failed(graph->context);
}

static Value add_key(Graph *graph, Node *node, const char *name) {
  int64_t key = node_int(node, name, KEY_UNKNOWN);
  if (key >= INT32_MIN && key <= INT32_MAX) return constant_add_int(graph, node, DT_INT32, key);
  node_fail(node, STATUS_DECLINED, "its %s is not an integer of 32 bits", name);
  return (Value){0};
}

static Value add_shape(Graph *graph, Node *node) {
  Arena arena = {.context = graph->context};
  Attr attr = node_attr(node, STR("shape"));
  Shape shape = SHAPE_UNKNOWN;
  Value added = {0};
  if (attr_is(attr, ATTR_SHAPE)) attr_to_shape(&arena, &shape, attr);
  if (shape_element_count(shape) < 0) {
    node_fail(node, STATUS_DECLINED, "its shape is not fully known");
  } else {
    added = constant_add_ints(graph, node, shape.dims, shape.rank);
  }
  arena_free(&arena);
  return added;
}

static void warn_of_subdivisions(Graph *graph, const Node *node) {
  Attr offsets = node_attr(node, STR("subdiv_offsets"));
  size_t count = attr_count(offsets);
  if (count > 1 || (count == 1 && attr_item(offsets, 0).integer != 0))
    graph_warn(graph, node,
               "its subdiv_offsets are dropped, so every member of its group must be upgraded");
}

static bool upgrade(Graph *graph, Node *node, const CollectiveOp *op) {
  Value inputs[1 + COUNT_OF(KEYS)];
  size_t count = 0;
  if (node->input_count != !op->receives)
    return node_fail(node, STATUS_DECLINED, "it has the wrong number of inputs");
  if (!op->receives) inputs[count++] = node_input(node, 0);
  for (size_t i = 0; i < COUNT_OF(KEYS); i++) inputs[count++] = add_key(graph, node, KEYS[i]);
  if (op->receives) inputs[count++] = add_shape(graph, node);
  // Only its control inputs can put a receiver's constants in its loop.
  for (size_t i = 0; op->receives && i < count; i++)
    node_copy_control_inputs(graph, inputs[i].node, node);
  if (failed(graph->context)) return false;
  warn_of_subdivisions(graph, node);
  char later_op[64];
  snprintf(later_op, sizeof later_op, "%.*sV2", (int)node->op->name.size, node->op->name.data);
  return node_set_op(graph, node, str_from(later_op)) &&
         node_set_inputs(graph, node, inputs, count);
}

static bool run(Graph *graph, const Param *params) {
  (void)params;
  if (graph_has_op(graph, "CollectiveReduce") && !replace_listed_waits(graph)) return false;
  EACH_BODY (body, graph) {
    EACH_NODE (node, body) {
      const CollectiveOp *op = node_collective(node);
      if (!keep_going(graph->context) || (op && op->generation == 1 && !upgrade(graph, node, op)))
        return false;
    }
  }
  return true;
}

const Pass pass_upgrade_collectives = {
    .name = "upgrade_collectives",
    .doc = "Turns V1 collectives into V2. Their keys become constant inputs, and `wait_for` "
           "becomes control edges.",
    .keeps_shapes = true,
    .run = run,
};
