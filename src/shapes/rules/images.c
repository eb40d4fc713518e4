// Ops on batches of images: convolutions, pooling, normalization and resizing.
#include "shapes/rule.h"
#include "shapes/window.h"

#include <inttypes.h>

static bool read_layout(const ShapeContext *c, int rank, Layout *layout) {
  return layout_from_format(layout, node_string(c->node, "data_format"), rank);
}

static bool is_spatial(Layout layout, int axis) {
  return axis != 0 && axis != layout.channels;
}

static Ints per_axis(ShapeContext *c, Ints ints, int rank, const char *name) {
  if (ints.count >= 0 && ints.count != rank)
    shapes_conflict(c, "'%s' has %d entries, but must have %d", name, ints.count, rank);
  return ints;
}

static Sliding read_sliding(ShapeContext *c, int rank, Ints strides, const char *dilations) {
  return (Sliding){node_string(c->node, "padding"), per_axis(c, strides, rank, "strides"),
                   per_axis(c, attr_ints(c, dilations), rank, dilations),
                   attr_ints(c, "explicit_paddings")};
}

// How many places a window has along one axis.
static int64_t window_places(ShapeContext *c, const Sliding *sliding, int axis, int64_t size,
                             int64_t window) {
  WindowAxis along = window_along(sliding, axis, size, window);
  int64_t padded = window_padded_size(along);
  if (int_is_known(along.stride) && along.stride <= 0)
    shapes_conflict(c, "a stride is not positive");
  bool is_padded_to_fit = str_is(sliding->padding, "SAME");
  if (!is_padded_to_fit && along.stride > 0 && padded >= 0 && along.reach > padded)
    shapes_conflict(c, "a window of %" PRId64 " does not fit into %" PRId64, along.reach, padded);
  return along.places;
}

static int64_t grouped_outputs(ShapeContext *c, int64_t channels, int64_t taken, int64_t given) {
  if (channels >= 0 && taken > 0 && channels % taken)
    shapes_conflict(c, "the input has %" PRId64 " channels, but the filter takes %" PRId64,
                    channels, taken);
  return given;
}

static int64_t depthwise_outputs(ShapeContext *c, int64_t channels, int64_t taken, int64_t given) {
  return dim_multiply(merge_dim(c, channels, taken, "the channels of input and filter"), given);
}

static void convolve(ShapeContext *c, int rank,
                     int64_t (*outputs)(ShapeContext *, int64_t, int64_t, int64_t)) {
  Layout layout;
  Str filter_format = node_string(c->node, "filter_format");
  if (!read_layout(c, rank, &layout)) return;
  if (filter_format.size && !str_is(filter_format, "HWIO")) return;
  Dims dims = input_of_rank(c, 0, rank), filter = input_of_rank(c, 1, rank);
  Sliding sliding = read_sliding(c, rank, attr_ints(c, "strides"), "dilations");
  for (int i = 0, axis = layout.first_spatial; i < rank - 2; i++, axis++)
    dims.at[axis] = window_places(c, &sliding, axis, dims.at[axis], filter.at[i]);
  dims.at[layout.channels] =
      outputs(c, dims.at[layout.channels], dim_at(filter, -2), dim_at(filter, -1));
  output_dims(c, 0, dims);
  output_others(c, SCALAR_DIMS); // The range of a quantized result.
}

void infer_convolution(ShapeContext *c) {
  convolve(c, 4, grouped_outputs);
}

void infer_convolution_3d(ShapeContext *c) {
  convolve(c, 5, grouped_outputs);
}

void infer_depthwise(ShapeContext *c) {
  convolve(c, 4, depthwise_outputs);
}

// The sizes may also be just the height and the width.
void infer_convolution_input_gradient(ShapeContext *c) {
  Dims sizes = input_as_dims(c, 0);
  output_dims(c, 0, sizes.rank == 4 ? sizes : dims_of_rank(4));
}

static void pool(ShapeContext *c, int rank, Ints windows, Ints strides) {
  Layout layout;
  if (!read_layout(c, rank, &layout)) return;
  per_axis(c, windows, rank, "ksize");
  Sliding sliding = read_sliding(c, rank, strides, "dilations");
  Dims dims = input_of_rank(c, 0, rank);
  for (int axis = 0; axis < rank; axis++) {
    int64_t window = int_at(&windows, axis);
    if (!is_spatial(layout, axis) && !int_is_known(window)) dims.at[axis] = DIM_UNKNOWN;
    if (is_spatial(layout, axis) || window != 1)
      dims.at[axis] = window_places(c, &sliding, axis, dims.at[axis], window);
  }
  output_others(c, dims);
}

void infer_pool(ShapeContext *c) {
  pool(c, 4, attr_ints(c, "ksize"), attr_ints(c, "strides"));
}

void infer_pool_3d(ShapeContext *c) {
  pool(c, 5, attr_ints(c, "ksize"), attr_ints(c, "strides"));
}

void infer_pool_by_inputs(ShapeContext *c) {
  pool(c, 4, input_ints(c, 1), input_ints(c, 2));
}

void infer_image_patches(ShapeContext *c) {
  Dims dims = input_of_rank(c, 0, 4);
  Ints windows = per_axis(c, attr_ints(c, "ksizes"), 4, "ksizes");
  Sliding sliding = read_sliding(c, 4, attr_ints(c, "strides"), "rates");
  for (int axis = 1; axis <= 2; axis++) {
    dims.at[axis] = window_along(&sliding, axis, dims.at[axis], int_at(&windows, axis)).places;
    dims.at[3] = dim_multiply(dims.at[3], int_at(&windows, axis));
  }
  output_dims(c, 0, dims);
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

static void move_blocks_in_depth(ShapeContext *c, bool to_space) {
  Layout layout;
  if (!read_layout(c, 4, &layout)) return;
  int64_t block = node_int(c->node, "block_size", -1);
  Dims dims = input_of_rank(c, 0, 4);
  for (int axis = 1; axis < 4; axis++)
    dims.at[axis] = is_spatial(layout, axis)
                        ? scale_dim(c, dims.at[axis], block, to_space)
                        : scale_dim(c, dims.at[axis], dim_multiply(block, block), !to_space);
  output_dims(c, 0, dims);
}

static void move_blocks_in_batch(ShapeContext *c, bool to_space) {
  Ints blocks = input_ints(c, 1), margins = input_ints(c, 2);
  if (blocks.count < 0) return;
  Dims dims = input_of_least_rank(c, 0, 1 + blocks.count);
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

void infer_depth_to_space(ShapeContext *c) {
  move_blocks_in_depth(c, true);
}

void infer_space_to_depth(ShapeContext *c) {
  move_blocks_in_depth(c, false);
}

void infer_batch_to_space(ShapeContext *c) {
  move_blocks_in_batch(c, true);
}

void infer_space_to_batch(ShapeContext *c) {
  move_blocks_in_batch(c, false);
}
