// Nodes that are told the sizes of their result.
#include "model/resize/adapt.h"

#include "shapes/shapes.h"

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
bool wants_rows_as_channels(const Node *reshape) {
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

static void apply_taker(Site *site, const SizeTaker *taker) {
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

bool adapt_sizes(Site *site) {
  const SizeTaker *taker = find_size_taker(site->node);
  if (taker) apply_taker(site, taker);
  return taker != NULL;
}

bool node_takes_sizes(const Node *node) {
  size_t input;
  return find_size_taker(node) || node_has_trait(node, TRAIT_FILLS) ||
         find_item_shape(node, &input);
}
