// What each kind of node needs, when one of its inputs has grown and another holds the old size.
#include "model/resize/probe.h"

#include "graph/call_graph.h"
#include "shapes/shapes.h"

// A node that is about to run on the doubled sample.
typedef struct {
  Probe *probe;
  Node *node;
  Datum **inputs;
  size_t grown; // The first input whose shape has changed.
  const Trail *trail;
  size_t operand; // The input that holds sizes,
  Dims sizes;     // and those.
} Site;

static Repair repair_at(const Site *site, RepairKind kind, int axis) {
  return (Repair){kind,         site->node,       site->operand,
                  .axis = axis, site->sizes.rank, probe_gauge(site->probe, site->node)};
}

static void set_sizes(Site *site, Dims sizes) {
  Context *context = site->probe->context;
  Datum **operand = &site->inputs[site->operand];
  Shape vector = {1, &(int64_t){sizes.rank}};
  Datum *changed = datum_of_ints(context, (*operand)->tensor.dtype, vector, sizes.at);
  if (changed) datum_put(context, operand, changed);
}

static void change_size(Site *site, RepairKind kind, int axis) {
  probe_add_repair(site->probe, repair_at(site, kind, axis));
  site->sizes.at[axis] = site->inputs[site->grown]->tensor.shape.dims[site->trail->place.axis];
  set_sizes(site, site->sizes);
}

static bool holds_old_size(const Site *site, int axis) {
  return axis >= 0 && axis < site->sizes.rank && site->sizes.at[axis] == site->trail->old_size;
}

static void adapt_slice(Site *site) {
  if (holds_old_size(site, site->trail->place.axis))
    change_size(site, REPAIR_OPEN_SIZE, site->trail->place.axis);
}

static void adapt_strided_slice(Site *site) {
  const Node *node = site->node;
  int axis = site->trail->place.axis;
  int64_t ignored = node_int(node, "end_mask", 0) | node_int(node, "shrink_axis_mask", 0);
  int64_t moving = node_int(node, "ellipsis_mask", 0) | node_int(node, "new_axis_mask", 0);
  if (holds_old_size(site, axis) && !(ignored >> axis & 1) && !(moving & ((2 << axis) - 1)))
    change_size(site, REPAIR_SCALE_SIZE, axis);
}

static void adapt_broadcast(Site *site) {
  int axis =
      site->trail->place.axis + site->sizes.rank - site->inputs[site->grown]->tensor.shape.rank;
  if (holds_old_size(site, axis)) change_size(site, REPAIR_SCALE_SIZE, axis);
}

// An image's sizes that follow the input have changed along with it.
static void adapt_image_size(Site *site) {
  int axis = site->trail->place.axis;
  Shape old = probe_old_output(site->probe, site->node);
  int position = axis - (site->sizes.rank < old.rank);
  if (position < 0 || position >= site->sizes.rank || axis >= old.rank ||
      site->sizes.at[position] != old.dims[axis])
    return;
  if (axis == 0)
    change_size(site, REPAIR_SCALE_SIZE, 0);
  else
    probe_give_up(site->probe, site->node, "the size of its result is a constant");
}

// A dilated convolution pads an image to a multiple of its rate.
static void adapt_block_padding(Site *site) {
  int axis = site->trail->place.axis;
  if (axis > 0 && 2 * axis <= site->sizes.rank &&
      node_has_trait(node_input(site->node, site->operand).node, TRAIT_CONSTANT))
    probe_give_up(site->probe, site->node, "its padding is a constant");
}

// Keras normalizes a layer by giving each row a channel of its own.
static bool wants_rows_as_channels(const Node *reshape) {
  const Node *consumer = node_sole_consumer(reshape);
  return consumer && node_bool(consumer, "is_training") &&
         str_starts_with(node_string(consumer, "data_format"), STR("NC"));
}

// A batch of 1 fits beside any axis. An axis of its own is likeliest, and then the open one.
static bool find_place(const Site *site, Shape old, int open_axis, BatchPlace *place) {
  const int64_t *dims = site->inputs[0]->tensor.shape.dims;
  // A convolution or the like may have changed the size of any axis but the batch.
  int64_t rows = site->probe->axis ? site->trail->old_size : site->probe->old_size, before = 1;
  int64_t outer =
      shape_element_count((Shape){site->trail->place.axis, dims}) * site->trail->place.outer;
  int best = 0;
  for (int axis = 0; axis < old.rank && before > 0; before *= old.dims[axis++]) {
    if (outer == 0 || rows == 0 || outer % before || old.dims[axis] % (outer / before * rows))
      continue;
    int merit = axis == 1 && wants_rows_as_channels(site->node) ? 4
                : old.dims[axis] == rows                        ? 3
                                                                : 1 + (axis == open_axis);
    if (merit <= best) continue;
    best = merit;
    *place = (BatchPlace){axis, outer / before};
  }
  return best > 0;
}

static void adapt_reshape(Site *site) {
  Probe *probe = site->probe;
  Shape old = probe_old_output(probe, site->node);
  int open_axis = -1, computed_axis = -1;
  if (old.rank != site->sizes.rank) return;
  for (int axis = 0; axis < old.rank; axis++) {
    if (site->sizes.at[axis] < 0)
      open_axis = axis;
    else if (site->sizes.at[axis] != old.dims[axis])
      computed_axis = axis;
  }
  BatchPlace place;
  if (!find_place(site, old, open_axis, &place)) {
    if (computed_axis < 0) probe_give_up(probe, site->node, "it splits up the axis");
    return;
  }
  probe->inherited = probe_new_trail(probe, place, old.dims[place.axis]);
  if (computed_axis >= 0 || place.axis == open_axis) return;

  Repair repair = repair_at(site, REPAIR_OPEN_SIZE, place.axis);
  size_t count;
  if (open_axis >= 0) {
    repair.closed_size =
        dim_at(dims_from_shape(value_shape(node_output(site->node, 0))), open_axis);
    if (repair.closed_size <= 0 || !value_known_ints(node_input(site->node, 1), &count))
      repair.kind = REPAIR_SCALE_SIZE;
  }
  probe_add_repair(probe, repair);
  Dims sizes = dims_from_shape(old);
  sizes.at[place.axis] = -1;
  set_sizes(site, sizes);
}

typedef struct {
  const char *op, *operand;
  void (*adapt)(Site *site);
} SizeTaker;

static const SizeTaker *find_size_taker(const Node *node) {
  static const SizeTaker takers[] = {
      {"BroadcastTo", "shape", adapt_broadcast},
      {"Conv2DBackpropInput", "input_sizes", adapt_image_size},
      {"Conv3DBackpropInputV2", "input_sizes", adapt_image_size},
      {"DepthwiseConv2dNativeBackpropInput", "input_sizes", adapt_image_size},
      {"Reshape", "shape", adapt_reshape},
      {"ResizeArea", "size", adapt_image_size},
      {"ResizeBicubic", "size", adapt_image_size},
      {"ResizeBilinear", "size", adapt_image_size},
      {"ResizeNearestNeighbor", "size", adapt_image_size},
      {"Slice", "size", adapt_slice},
      {"SpaceToBatchND", "paddings", adapt_block_padding},
      {"StridedSlice", "end", adapt_strided_slice},
  };
  for (size_t i = 0; i < COUNT_OF(takers); i++)
    if (node_is(node, takers[i].op)) return &takers[i];
  return NULL;
}

static void adapt_sizes(Site *site, const SizeTaker *taker) {
  size_t count;
  if (!node_input_range(site->node, taker->operand, &site->operand, &count) ||
      site->operand >= site->node->input_count || site->operand == site->grown)
    return;
  const Tensor *sizes = &site->inputs[site->operand]->tensor;
  if (!dtype_is_index(sizes->dtype) || sizes->count > MOST_DIMS) return;
  site->sizes.rank = (int)sizes->count;
  for (int i = 0; i < site->sizes.rank; i++) site->sizes.at[i] = tensor_int(sizes, i);
  taker->adapt(site);
}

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
    probe_double(probe, input, axis);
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
    probe_double(probe, &inputs[0], trail->place.axis);
}

static Shape shape_attr(Arena *arena, const Node *node, const char *name) {
  Attr attr = node_attr(node, str_from(name));
  Shape shape = SHAPE_UNKNOWN;
  if (attr_is(attr, ATTR_SHAPE)) attr_to_shape(arena, &shape, attr);
  return shape;
}

// `axis` counts from the end, from 1.
static void open_attr(Probe *probe, Node *node, const char *name, int axis) {
  Shape shape = shape_attr(&probe->arena, node, name);
  if (axis <= shape.rank && shape.dims[shape.rank - axis] >= 0)
    probe_add_repair(probe, (Repair){REPAIR_OPEN_ATTR, node, .attr = name,
                                     .axis = shape.rank - axis, .rank = shape.rank});
}

static bool find_item_shape(const Node *node, size_t *input) {
  size_t count;
  return node_input_range(node, "element_shape", input, &count);
}

static const Node *maker_of_sequence(const Node *node, Datum *const *inputs) {
  size_t input;
  const Datum *first = node->input_count ? inputs[0] : NULL;
  if (node_has_trait(node, TRAITS_FLOW | TRAIT_FORWARDS) || node_first_argument(node) >= 0)
    return NULL;
  if (first && (first->kind == DATUM_LIST || first->kind == DATUM_ARRAY)) return first->maker;
  return find_item_shape(node, &input) || attr_is(node_attr(node, STR("element_shape")), ATTR_SHAPE)
             ? node
             : NULL;
}

// A tensor is either one item, or else the items stacked.
static void note_items(Site *site, const Node *maker) {
  size_t first, count;
  int axis = site->trail->place.axis;
  if (axis == 0 && (maker == site->node || node_input_range(site->node, "indices", &first, &count)))
    probe_give_up(site->probe, site->node,
                  "it makes an item of each row, for a loop to go through");
  site->probe->item_axes[maker->id] = site->inputs[site->grown]->tensor.shape.rank - axis;
}

void adapt_inputs(Probe *probe, Node *node, Datum **inputs) {
  Site site = {probe, node, .inputs = inputs};
  while (site.grown < node->input_count && !trail_of(inputs[site.grown])) site.grown++;
  site.trail = probe->inherited = site.grown < node->input_count ? inputs[site.grown]->mark : NULL;
  const Node *maker = probe->running_maker = probe->makers[node->id] =
      maker_of_sequence(node, inputs);
  if (!site.trail && node_is(node, "BiasAdd")) widen_biased_input(probe, node, inputs);
  if (!site.trail || node_has_trait(node, TRAITS_FLOW) || node_first_argument(node) >= 0) return;
  const SizeTaker *taker = find_size_taker(node);
  if (maker)
    note_items(&site, maker);
  else if (taker)
    adapt_sizes(&site, taker);
  else if (is_squeezed_into_bias(node))
    unsqueeze_bias(&site);
  else if (node_has_trait(node, TRAIT_WRITES_VARIABLE))
    probe_give_up(probe, node, "its variable keeps a state of the old size");
  else if (node_has_trait(node, TRAIT_CHECKS))
    open_attr(probe, node, "shape", inputs[site.grown]->tensor.shape.rank - site.trail->place.axis);
  else
    repeat_other_inputs(&site);
}

// The TFLite converter needs to know the items' shape ahead of time, which -1 would hide.
static void open_item_shape(Probe *probe, Node *node, size_t input, int axis) {
  Value sizes = node_input(node, input);
  Dims length = dims_from_shape(value_shape(sizes));
  int rank = length.rank == 1 && length.at[0] <= MOST_DIMS ? (int)length.at[0] : 0;
  size_t count;
  const int64_t *known = value_known_ints(sizes, &count);
  if (axis > rank || (known && known[rank - axis] < 0)) return;
  Gauge gauge = probe->gauges[node->body->id];
  bool scales = known && gauge.value.node && probe->will_be_fixed &&
                !graph_has_trait(node->body->graph, TRAITS_FLOW_START);
  probe_add_repair(probe, (Repair){scales ? REPAIR_SCALE_SIZE : REPAIR_OPEN_SIZE, node, input,
                                   .axis = rank - axis, rank, gauge});
}

bool probe_finish(Probe *probe) {
  EACH_BODY (body, probe->runner->graph)
    EACH_NODE (node, body) {
      const Node *maker = probe->makers[node->id];
      int axis = maker ? probe->item_axes[maker->id] : 0;
      size_t input;
      if (axis && find_item_shape(node, &input))
        open_item_shape(probe, node, input, axis);
      else if (axis)
        open_attr(probe, node, "element_shape", axis);
    }
  for (size_t i = 0; i < probe->loop_repairs.count; i++)
    probe_add_repair(probe, probe->loop_repairs.items[i]);
  return !failed(probe->context);
}

bool node_takes_sizes(const Node *node) {
  size_t input;
  return find_size_taker(node) || node_has_trait(node, TRAIT_FILLS) ||
         find_item_shape(node, &input);
}
