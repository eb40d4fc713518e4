#include "model/resize/adapt.h"

#include "graph/call_graph.h"

// The axis of another input that must be as long as the grown one. Negative when there is none.
static int matching_axis(const Site *site, Shape other) {
  const Node *node = site->node;
  int axis = site->trail->place.axis, rank = site->inputs[site->grown]->tensor.shape.rank;
  bool is_stack =
      node_has_trait(node, TRAIT_PRODUCT) && axis < rank - 2 && !node_string(node, "equation").size;
  if (node_has_trait(node, TRAIT_ELEMENTWISE) || is_stack)
    return site->trail->old_size > 1 ? axis + other.rank - rank : -1;
  if (wants_rows_as_channels(node_input(node, 0).node))
    return axis == 1 && other.rank == 1 ? 0 : -1;
  bool joins = node_has_trait(node, TRAIT_JOINS_ALIKE) || node_int(node, "N", 0) > 1;
  return joins && other.rank == rank && !node_has_trait(node, TRAIT_READS_SHAPE) ? axis : -1;
}

static void repeat_other_inputs(Site *site) {
  Probe *probe = site->probe;
  int64_t size = site->trail->old_size;
  for (size_t i = 0; i < site->node->input_count && size % probe->old_size == 0; i++) {
    Datum **input = &site->inputs[i];
    if (!*input || (*input)->kind != DATUM_TENSOR || trail_of(*input)) continue;
    Shape shape = (*input)->tensor.shape;
    int axis = matching_axis(site, shape);
    if (axis < 0 || shape.dims[axis] != size) continue;
    probe_add_repair(probe, (Repair){REPAIR_REPEAT_ROWS, site->node, i, .axis = axis, shape.rank,
                                     probe_gauge(probe, site->node), size / probe->old_size});
    probe_double(probe, site->node, input, axis);
  }
}

static bool is_squeezed_into_bias(const Node *node) {
  const Node *consumer = node_is(node, "Squeeze") ? node_sole_consumer(node) : NULL;
  return consumer && node_is(consumer, "BiasAdd") && node_input(consumer, 1).node == node;
}

// Only shapes matter here, so the Squeeze gets zeros of the shape that it had.
static void unsqueeze_bias(Site *site) {
  Context *context = site->probe->context;
  const Tensor *rows = &site->inputs[0]->tensor;
  Dims old = dims_from_shape(rows->shape);
  if (old.rank < 0) return;
  old.at[site->trail->place.axis] = site->trail->old_size;
  probe_add_repair(site->probe,
                   (Repair){REPAIR_ADD_ROWS, node_sole_consumer(site->node), .input = 1});
  Datum *zeros = datum_of_zeros(context, rows->dtype, dims_as_shape(&old));
  if (zeros) datum_put(context, &site->inputs[0], zeros);
}

// The sum will have the batch, even if only the bias had it.
static void widen_biased_input(Probe *probe, const Node *node, Datum **inputs) {
  const Node *bias = node_input(node, 1).node;
  const Trail *trail =
      bias && is_squeezed_into_bias(bias) ? probe_trail(probe, node_input(bias, 0)) : NULL;
  if (trail && trail->place.axis < inputs[0]->tensor.shape.rank)
    probe_double(probe, node, &inputs[0], trail->place.axis);
}

void adapt_inputs(Probe *probe, Node *node, Datum **inputs) {
  Site site = {probe, node, .inputs = inputs};
  while (site.grown < node->input_count && !trail_of(inputs[site.grown])) site.grown++;
  site.trail = probe->inherited = site.grown < node->input_count ? inputs[site.grown]->mark : NULL;
  const Node *maker = probe->running_maker = probe->makers[node->id] =
      maker_of_sequence(node, inputs);
  if (!site.trail && node_is(node, "BiasAdd")) widen_biased_input(probe, node, inputs);
  if (!site.trail || node_has_trait(node, TRAITS_FLOW) || node_first_argument(node) >= 0) return;
  if (adapt_sizes(&site)) return;
  if (maker)
    note_items(&site, maker);
  else if (is_squeezed_into_bias(node))
    unsqueeze_bias(&site);
  else if (node_has_trait(node, TRAIT_WRITES_VARIABLE))
    probe_give_up(probe, node, "its variable keeps a state of the old size");
  else if (node_has_trait(node, TRAIT_CHECKS))
    open_attr(probe, node, "shape", inputs[site.grown]->tensor.shape.rank - site.trail->place.axis);
  else
    repeat_other_inputs(&site);
}
