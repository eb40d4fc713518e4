// Ops on batches of images: convolutions, pooling, normalization and resizing.
#include "shapes/rule.h"

#include <inttypes.h>

// Where the axes lie, as `data_format` says. The batch is always first.
typedef struct {
  int rank, first_spatial, channels;
} Layout;

// False for a layout with packed channels, and for one that TensorFlow does not have.
static bool read_layout(const ShapeContext *c, int rank, Layout *layout) {
  Str format = node_string(c->node, "data_format");
  bool channels_lead = str_is(format, "NCHW") || str_is(format, "NCDHW");
  *layout = (Layout){rank, channels_lead ? 2 : 1, channels_lead ? 1 : rank - 1};
  return channels_lead || !format.size || str_is(format, "NHWC") || str_is(format, "NDHWC");
}

static int image_rank(const ShapeContext *c) {
  return str_contains(c->node->op->name, STR("3D")) ? 5 : 4;
}

static bool is_spatial(Layout layout, int axis) {
  return axis != 0 && axis != layout.channels;
}

static Ints per_axis(ShapeContext *c, Ints ints, int rank, const char *name) {
  if (ints.count >= 0 && ints.count != rank)
    shapes_conflict(c, "'%s' has %d entries, but must have %d", name, ints.count, rank);
  return ints;
}

// How many places a window has along one axis.
static int64_t window_places(ShapeContext *c, int axis, int64_t size, int64_t window,
                             int64_t step) {
  if (int_is_known(step) && step <= 0) shapes_conflict(c, "a stride is not positive");
  if (size < 0 || step <= 0) return DIM_UNKNOWN;
  Str padding = node_string(c->node, "padding");
  if (str_is(padding, "SAME")) return size / step + (size % step != 0);
  if (str_is(padding, "EXPLICIT")) {
    Ints paddings = attr_ints(c, "explicit_paddings");
    int64_t before = 2 * (int64_t)axis;
    size = dim_add(size, dim_add(int_at(&paddings, before), int_at(&paddings, before + 1)));
  } else if (!str_is(padding, "VALID")) {
    return DIM_UNKNOWN;
  }
  if (size < 0 || window <= 0) return DIM_UNKNOWN;
  if (window > size)
    shapes_conflict(c, "a window of %" PRId64 " does not fit into %" PRId64, window, size);
  return (size - window) / step + 1;
}

static int64_t dilated(int64_t window, int64_t dilation) {
  return window <= 0 ? DIM_UNKNOWN : dim_add(dim_multiply(window - 1, dilation), 1);
}

static int64_t output_channels(ShapeContext *c, int64_t channels, Dims filter) {
  int64_t taken = dim_at(filter, -2), given = dim_at(filter, -1);
  if (str_contains(c->node->op->name, STR("Depthwise")))
    return dim_multiply(merge_dim(c, channels, taken, "the channels of input and filter"), given);
  if (channels >= 0 && taken > 0 && channels % taken)
    shapes_conflict(c, "the input has %" PRId64 " channels, but the filter takes %" PRId64,
                    channels, taken);
  return given;
}

void infer_convolution(ShapeContext *c) {
  Layout layout;
  Str filter_format = node_string(c->node, "filter_format");
  if (!read_layout(c, image_rank(c), &layout)) return;
  if (filter_format.size && !str_is(filter_format, "HWIO")) return;
  Dims dims = input_of_rank(c, 0, layout.rank), filter = input_of_rank(c, 1, layout.rank);
  Ints strides = per_axis(c, attr_ints(c, "strides"), layout.rank, "strides");
  Ints dilations = per_axis(c, attr_ints(c, "dilations"), layout.rank, "dilations");
  for (int axis = 0; axis < layout.rank; axis++) {
    if (!is_spatial(layout, axis)) continue;
    int64_t window = dilated(filter.at[axis - layout.first_spatial], int_at(&dilations, axis));
    dims.at[axis] = window_places(c, axis, dims.at[axis], window, int_at(&strides, axis));
  }
  dims.at[layout.channels] = output_channels(c, dims.at[layout.channels], filter);
  output_dims(c, 0, dims);
  output_others(c, SCALAR_DIMS); // The range of a quantized result.
}

// The sizes may also be just the height and the width.
void infer_convolution_input_gradient(ShapeContext *c) {
  Dims sizes = input_as_dims(c, 0);
  output_dims(c, 0, sizes.rank == 4 ? sizes : dims_of_rank(4));
}

void infer_pool(ShapeContext *c) {
  Layout layout;
  if (!read_layout(c, image_rank(c), &layout)) return;
  bool are_inputs = node_is(c->node, "MaxPoolV2");
  Ints windows = are_inputs ? input_ints(c, 1) : attr_ints(c, "ksize");
  Ints strides = are_inputs ? input_ints(c, 2) : attr_ints(c, "strides");
  per_axis(c, windows, layout.rank, "ksize");
  per_axis(c, strides, layout.rank, "strides");
  Dims dims = input_of_rank(c, 0, layout.rank);
  for (int axis = 0; axis < layout.rank; axis++) {
    int64_t window = int_at(&windows, axis), step = int_at(&strides, axis);
    if (!is_spatial(layout, axis) && !int_is_known(window)) dims.at[axis] = DIM_UNKNOWN;
    if (is_spatial(layout, axis) || window != 1)
      dims.at[axis] = window_places(c, axis, dims.at[axis], window, step);
  }
  output_others(c, dims);
}

static int channel_axis(const ShapeContext *c, Dims dims) {
  Layout layout;
  return read_layout(c, dims.rank, &layout) && dims.rank >= 2 ? layout.channels : -1;
}

void infer_bias_add(ShapeContext *c) {
  Dims dims = input_of_least_rank(c, 0, 2);
  int64_t biases = input_of_rank(c, 1, 1).at[0];
  int axis = channel_axis(c, dims);
  if (axis >= 0)
    dims.at[axis] = merge_dim(c, dims.at[axis], biases, "the numbers of channels and of biases");
  output_dims(c, 0, dims);
}

void infer_bias_gradient(ShapeContext *c) {
  Dims dims = input_of_least_rank(c, 0, 2);
  int axis = channel_axis(c, dims);
  output_dims(c, 0, DIMS(axis < 0 ? DIM_UNKNOWN : dims.at[axis]));
}

// Sets the first `count` outputs: the image, and then a number for each channel. The outputs after
// those are scratch space, whose size depends on the device.
static void per_channel_outputs(ShapeContext *c, size_t scale_input, size_t count) {
  Layout layout;
  if (!read_layout(c, node_string(c->node, "data_format").size == 5 ? 5 : 4, &layout)) return;
  Dims dims = input_of_rank(c, 0, layout.rank);
  int64_t *channels = &dims.at[layout.channels], scales = input_of_rank(c, scale_input, 1).at[0];
  *channels = merge_dim(c, *channels, scales, "the numbers of channels and of scales");
  output_dims(c, 0, dims);
  for (size_t port = 1; port < count; port++) output_dims(c, port, DIMS(*channels));
}

void infer_batch_norm(ShapeContext *c) {
  per_channel_outputs(c, 1, 5);
}

void infer_batch_norm_gradient(ShapeContext *c) {
  per_channel_outputs(c, 2, 3);
}

void infer_legacy_batch_norm(ShapeContext *c) {
  per_channel_outputs(c, 1, 1);
}

static Dims resized(ShapeContext *c, int64_t batch, size_t size_input) {
  merge_dim(c, input_of_rank(c, size_input, 1).at[0], 2, "the number of new sizes and a pair's");
  Ints sizes = input_ints(c, size_input);
  return DIMS(batch, int_at(&sizes, 0), int_at(&sizes, 1), input_of_rank(c, 0, 4).at[3]);
}

void infer_resize(ShapeContext *c) {
  output_dims(c, 0, resized(c, input_of_rank(c, 0, 4).at[0], 1));
}

void infer_crop_and_resize(ShapeContext *c) {
  output_dims(c, 0, resized(c, input_of_rank(c, 1, 2).at[0], 3));
}

void infer_decode_image(ShapeContext *c) {
  int64_t channels = node_int(c->node, "channels", 0);
  output_dims(c, 0, DIMS(DIM_UNKNOWN, DIM_UNKNOWN, channels ? channels : DIM_UNKNOWN));
}

void infer_selected_boxes(ShapeContext *c) {
  output_dims(c, 0, dims_of_rank(1));
}

static int64_t scale_dim(ShapeContext *c, int64_t size, int64_t factor, bool grows) {
  return grows ? dim_multiply(size, factor) : divide_dim(c, size, factor);
}

void infer_move_blocks_in_depth(ShapeContext *c) {
  Layout layout;
  if (!read_layout(c, 4, &layout)) return;
  bool to_space = node_is(c->node, "DepthToSpace");
  int64_t block = node_int(c->node, "block_size", -1);
  Dims dims = input_of_rank(c, 0, 4);
  for (int axis = 1; axis < 4; axis++)
    dims.at[axis] = is_spatial(layout, axis)
                        ? scale_dim(c, dims.at[axis], block, to_space)
                        : scale_dim(c, dims.at[axis], dim_multiply(block, block), !to_space);
  output_dims(c, 0, dims);
}

void infer_move_blocks_in_batch(ShapeContext *c) {
  Ints blocks = input_ints(c, 1), margins = input_ints(c, 2);
  if (blocks.count < 0) return;
  Dims dims = input_of_least_rank(c, 0, 1 + blocks.count);
  bool to_space = node_is(c->node, "BatchToSpaceND");
  for (int64_t i = 0; i < blocks.count && i + 1 < dims.rank; i++) {
    int64_t margin = dim_add(int_at(&margins, 2 * i), int_at(&margins, 2 * i + 1));
    int64_t *size = &dims.at[i + 1], spread = dim_multiply(*size, blocks.at[i]);
    if (to_space)
      *size = spread < 0 || margin < 0 ? DIM_UNKNOWN : spread - margin;
    else
      *size = divide_dim(c, dim_add(*size, margin), blocks.at[i]);
    dims.at[0] = scale_dim(c, dims.at[0], blocks.at[i], !to_space);
  }
  output_dims(c, 0, dims);
}
