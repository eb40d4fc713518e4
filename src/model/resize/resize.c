#include "model/resize/resize.h"

#include "graph/edit.h"
#include "graph/transaction.h"
#include "model/declared_shapes.h"
#include "model/resize/adapt.h"
#include "model/resize/trial.h"
#include "shapes/shapes.h"

#include <stdio.h>

enum { MOST_NAMED_NODES = 3 };

typedef struct {
  Graph *graph;
  Context *context;
  const AxisChange *change;
  Trial trial;
  Probe probe;
  NodeList resized;   // The inputs that have the axis.
  NodeList needed;    // What a run may reach.
  bool *is_dependent; // By node id: its shapes may follow from those inputs.
  int probe_count;
} Resizing;

static bool list_resized_inputs(Resizing *resizing) {
  const Runner *runner = &resizing->trial.runner;
  for (size_t i = 0; i < runner->inputs.count; i++)
    if (resizing->trial.is_resized[i])
      (void)vec_push(resizing->context, &resizing->resized, runner->inputs.items[i].value.node);
  resizing->is_dependent = ARENA_NEW(&resizing->trial.arena, bool, resizing->graph->node_count);
  return mark_dependent_shapes(resizing->graph, &resizing->resized, resizing->is_dependent) &&
         runner_list_nodes(&resizing->trial.runner, &resizing->needed);
}

// A branch may give zeros for the whole batch without looking at it.
static bool may_be_a_batch(const Resizing *resizing, Node *node) {
  if (!node_has_trait(node, TRAIT_CONSTANT) || !dtype_has_fractions(node_type(node, "dtype")))
    return false;
  Shape shape = value_shape(node_output(node, 0));
  if (shape.rank < 1 || shape.dims[0] != resizing->change->old_size) return false;
  EACH_USE (use, node)
    if ((use->consumer->flags & NODE_RESULT) ||
        node_has_trait(use->consumer, TRAIT_FORWARDS | TRAIT_MERGE))
      return true;
  return false;
}

// A node that may hold the old size, in a branch that no sample has taken.
static const Node *find_unprobed(const Resizing *resizing) {
  for (size_t i = 0; i < resizing->needed.count; i++) {
    Node *node = resizing->needed.items[i];
    if (resizing->probe.has_run[node->id]) continue;
    bool handles_data = resizing->is_dependent[node->id]
                            ? dtype_has_fractions(value_dtype(node_output(node, 0)))
                            : node_has_trait(node, TRAIT_FILLS);
    if ((handles_data && node_takes_sizes(node)) || may_be_a_batch(resizing, node)) return node;
  }
  return NULL;
}

static bool follow_axis(Resizing *resizing) {
  Probe *probe = &resizing->probe;
  const Node *unprobed;
  int number = 0;
  do {
    if (!trial_draw(&resizing->trial, &number) || !probe_sample(probe)) return false;
    if (probe->has_raised && resizing->change->may_raise && !probe->repairs.count) return true;
    if (probe->obstacle)
      return node_fail(probe->obstacle, STATUS_DECLINED, "%s: %s",
                       probe->has_raised ? "it fails at twice the size"
                                         : "it cannot take another size",
                       probe->reason);
    unprobed = find_unprobed(resizing);
  } while (++resizing->probe_count < ORDINARY_SAMPLE_KINDS && unprobed);
  return unprobed ? node_fail(unprobed, STATUS_DECLINED,
                              "it may hold the old size, in a branch that no sample takes")
                  : probe_finish(probe);
}

static bool name_holders(Resizing *resizing) {
  const Repairs *repairs = &resizing->probe.repairs;
  Context *context = resizing->context;
  if (context->status != STATUS_DECLINED || repairs->count == 0) return false;
  char message[MESSAGE_CAPACITY];
  size_t size = (size_t)snprintf(message, sizeof message, "the old size is held by");
  for (size_t i = 0; i < repairs->count && i < MOST_NAMED_NODES; i++)
    size += (size_t)snprintf(message + size, sizeof message - size, "%s %s", i ? "," : "",
                             LABEL(repairs->items[i].node));
  return fail_within(context, "%s%s, and changing that is not enough", message,
                     repairs->count > MOST_NAMED_NODES ? " and others" : "");
}

static bool repair_and_check(Resizing *resizing) {
  Trial *trial = &resizing->trial;
  const Probe *probe = &resizing->probe;
  size_t output_count = trial->runner.outputs.count;
  const BatchPlace **places = ARENA_NEW(&trial->arena, const BatchPlace *, output_count);
  for (size_t i = 0; places && i < output_count; i++)
    places[i] = probe->output_trails[i] ? &probe->output_trails[i]->place : NULL;
  // Odd samples have other sizes for the open dimensions than those that were probed.
  int number = ORDINARY_SAMPLE_KINDS;
  Examples examples = {0};
  for (int i = 0; i < resizing->probe_count && !failed(resizing->context); i++)
    trial_make_examples(trial, places, &number, &examples);
  for (size_t i = 0; i < probe->repairs.count && !failed(resizing->context); i++)
    repair_apply(resizing->graph, &probe->repairs.items[i], resizing->change->old_size);
  bool is_right = !failed(resizing->context) && graph_tie_to_frames(resizing->graph) &&
                  trial_check_examples(trial, &examples);
  vec_free(resizing->context, &examples);
  return is_right || name_holders(resizing);
}

// Nothing has repaired them, and TensorFlow checks their shapes when it loads the function.
static bool remove_dead_nodes(Resizing *resizing) {
  EACH_BODY (body, resizing->graph)
    EACH_NODE (node, body)
      if (body_is_function(body) && resizing->is_dependent[node->id])
        node_remove_unused(resizing->graph, node);
  return !failed(resizing->context);
}

static bool add_other_inputs(Resizing *resizing) {
  NodeList *inputs = resizing->change->inputs;
  for (size_t i = 0; i < resizing->resized.count; i++) {
    Node *input = resizing->resized.items[i];
    size_t at = 0;
    while (at < inputs->count && inputs->items[at] != input) at++;
    Shape shape = value_shape(node_output(input, 0));
    if (at == inputs->count && shape.rank > 0 && shape.dims[0] >= 0)
      (void)vec_push(resizing->context, inputs, input);
  }
  return !failed(resizing->context);
}

static bool resize(Resizing *resizing) {
  const AxisChange *change = resizing->change;
  resizing->probe = (Probe){&resizing->trial.runner,
                            resizing->context,
                            {.context = resizing->context},
                            change->axis,
                            change->old_size,
                            .will_be_fixed = change->new_size >= 0,
                            resizing->trial.is_resized};
  if (!list_resized_inputs(resizing) || !resizing->resized.count) return !failed(resizing->context);
  if (!follow_axis(resizing)) return false;
  if (!remove_dead_nodes(resizing)) return false;
  const Probe *probe = &resizing->probe;
  if (probe->repairs.count || (change->axis == 0 && !probe->size_reader))
    repair_and_check(resizing);
  else if (change->axis == 0)
    graph_note(resizing->graph, probe->size_reader,
               "it reads the batch size, so a row's result may depend on that");
  return !failed(resizing->context) && add_other_inputs(resizing);
}

// Sets `resized_count` to the number of inputs that it took to have the axis.
static bool attempt(Graph *graph, const AxisChange *change, bool takes_others,
                    size_t *resized_count) {
  Context *context = graph->context;
  Resizing resizing = {graph, context, change, .probe = {.context = context}};
  Transaction transaction = graph_begin(graph);
  if (trial_open(&resizing.trial, graph, change, takes_others)) resize(&resizing);
  *resized_count = resizing.resized.count;
  trial_close(&resizing.trial);
  probe_free(&resizing.probe);
  vec_free(context, &resizing.resized);
  vec_free(context, &resizing.needed);
  return graph_end(graph, transaction);
}

// Another input may have the same first size by chance, as a vector of three scales has.
bool model_resize_axis(Graph *graph, const AxisChange *change) {
  Context *context = graph->context;
  size_t resized_count;
  if (attempt(graph, change, change->axis == 0, &resized_count)) return true;
  if (context->status != STATUS_DECLINED || change->axis > 0 || resized_count < 2) return false;
  char first_reason[MESSAGE_CAPACITY];
  memcpy(first_reason, context->message, sizeof first_reason);
  clear_error(context);
  if (attempt(graph, change, false, &resized_count)) return true;
  if (context->status == STATUS_DECLINED)
    memcpy(context->message, first_reason, sizeof first_reason);
  return false;
}

static int64_t product_of_fixed_sizes(Shape shape) {
  int64_t product = 1;
  for (int axis = 0; axis < shape.rank; axis++)
    if (shape.dims[axis] >= 0) product = dim_multiply(product, shape.dims[axis]);
  return product;
}

bool model_check_new_rank(Graph *graph, Node *placeholder, Shape shape) {
  if (product_of_fixed_sizes(shape) ==
      product_of_fixed_sizes(value_shape(node_output(placeholder, 0))))
    return true;
  bool *is_dependent = mem_zeroed(graph->context, graph->node_count, sizeof *is_dependent);
  NodeList sources = {.items = &placeholder, .count = 1};
  if (is_dependent && mark_dependent_shapes(graph, &sources, is_dependent))
    EACH_BODY (body, graph)
      EACH_NODE (node, body)
        if (is_dependent[node->id] && node_takes_sizes(node))
          node_fail(node, STATUS_DECLINED,
                    "it may hold the old sizes (-D check=false forces the new ones)");
  mem_free(graph->context, is_dependent);
  return !failed(graph->context);
}
