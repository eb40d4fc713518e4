#include "data/pipeline_end.h"

#include "graph/dataset_ops.h"
#include "graph/keep.h"

// The first two nodes of a kind.
typedef struct {
  Node *first, *second;
} Found;

bool value_may_be_dataset(Value value) {
  if (!value.node || value.port == PORT_CONTROL) return false;
  return value_dtype(value) == DT_VARIANT ||
         (!value.node->op->def && attr_exists(node_own_attr(value.node, STR("output_shapes")))) ||
         node_gives_dataset(value.node);
}

static bool is_returned_dataset(Node *node) {
  return node_is(node, "_Retval") && node->input_count == 1 &&
         (node_type(node, "T") == DT_VARIANT || value_may_be_dataset(node_input(node, 0)));
}

static bool is_kept_dataset(Node *node) {
  return (node_keep_reasons(node) & KEEP_ASKED) && value_may_be_dataset(node_output(node, 0));
}

static bool is_stage(Node *node) {
  return node_gives_dataset(node);
}

// A cond or a loop gives variants too: the optionals and lists that its gradient needs.
static bool passes_dataset_on(const Node *node) {
  const Node *source = node_input(node, 0).node;
  return node_is(node, "Identity") && node_type(node, "T") == DT_VARIANT && source &&
         (node_gives_dataset(source) || node_is(source, "Identity") || node_call_target(source) ||
          !source->op->def);
}

static bool is_last_dataset(Node *node) {
  if (!node_gives_dataset(node) && !passes_dataset_on(node)) return false;
  EACH_USE (use, node) {
    if (use->port != PORT_CONTROL && !node_is_pseudo(use->consumer) &&
        value_may_be_dataset(node_output(use->consumer, 0)))
      return false;
  }
  return true;
}

static Found find(Graph *graph, bool (*is_wanted)(Node *)) {
  Found found = {0};
  EACH_NODE (node, graph->main) {
    if (found.second || !keep_going(graph->context)) break;
    if (is_wanted(node)) *(found.first ? &found.second : &found.first) = node;
  }
  return found;
}

bool fail_not_a_pipeline(Context *context) {
  return fail(context, STATUS_FAILED,
              "the graph is not a tf.data pipeline: no dataset op gives its output (in Python, "
              "dataset._as_serialized_graph() makes a graph that is one)");
}

Value pipeline_find_end(Graph *graph) {
  Found found = find(graph, is_returned_dataset);
  if (!found.first || found.second) {
    Found kept = find(graph, is_kept_dataset);
    if (kept.first) found = kept;
  }
  if (!found.first && find(graph, is_stage).first) found = find(graph, is_last_dataset);
  if (!found.first && graph_check_has_datasets(graph))
    fail(graph->context, STATUS_FAILED,
         "the main graph does not end in a dataset, though there are dataset ops (in Python, "
         "dataset._as_serialized_graph() makes a graph that does)");
  if (found.second)
    fail(graph->context, STATUS_FAILED,
         "the graph has several pipelines, which end at %s and %s; name the last dataset of one "
         "with --keep",
         QUOTED(found.first->name), QUOTED(found.second->name));
  if (failed(graph->context) || !found.first) return (Value){0};
  return node_is(found.first, "_Retval") ? node_input(found.first, 0) : node_output(found.first, 0);
}

bool graph_check_has_datasets(Graph *graph) {
  for (size_t i = 0; i < graph->ops.entries.count; i++) {
    const Op *op = graph->ops.entries.items[i].pointer;
    if (op->node_count && dataset_op_gives_dataset(op->facts.dataset)) return true;
  }
  return fail_not_a_pipeline(graph->context);
}
