// Convolutions and their transposes. A block of windows becomes the rows of a matrix, which is
// multiplied by the filter.
#include "eval/arithmetic.h"
#include "eval/epilogue.h"
#include "eval/matrix.h"
#include "eval/windows.h"

// A block's patches stay in the processor's cache, but the BLAS reads the whole filter anew for
// each block, so a block has at least some rows.
enum { BLOCK_ELEMENTS = 1 << 18, LEAST_BLOCK_ROWS = 256 };

typedef struct {
  int rank;
  bool is_depthwise; // Its filter has an axis for the channels, and one for the outputs of each.
} ConvolutionKind;

// The images are the input of a convolution or the result of its transpose, and the features the
// reverse. All three tensors are dense and of one working dtype.
typedef struct {
  Tensor images, filter, features;
  Windows windows;
  int64_t channels, outputs; // Of the images and of the features.
  int64_t groups;            // Each has its own share of both.
} Convolution;

// `images` has its channels last.
static bool plan(Call *call, Convolution *conv, Layout layout, Dims images) {
  const ConvolutionKind *kind = call->kernel->variant;
  conv->filter = call->in[1];
  if (!require_number(call, &conv->filter) || !require_rank(call, 1, kind->rank)) return false;
  Dims filter = dims_of(&conv->filter);
  int64_t taken = dim_at(filter, -2);
  conv->channels = dim_at(images, -1);
  conv->outputs = dim_at(filter, -1) * (kind->is_depthwise ? taken : 1);
  conv->groups = kind->is_depthwise ? taken : taken ? conv->channels / taken : 0;
  if (conv->groups == 0 || conv->outputs % conv->groups ||
      conv->channels != (kind->is_depthwise ? taken : conv->groups * taken))
    return refuse_shapes(call, dims_as_shape(&images), conv->filter.shape);
  Sliding sliding = call_sliding(call);
  return place_windows(call, &conv->windows, &sliding, layout, images, filter.at) &&
         afford(call, dim_multiply(conv->windows.places, conv->filter.count)) &&
         convert(call, &conv->filter, working_dtype(conv->filter.dtype));
}

// Whether each pixel is a window by itself, so that the images are the matrix.
static bool is_pointwise(const Windows *windows) {
  for (const WindowAxis *axis = windows->axes; axis < windows->axes + SPATIAL_AXES; axis++)
    if (axis->window != 1 || axis->stride != 1 || axis->places != axis->size) return false;
  return true;
}

// Some windows, and one group's channels of them.
typedef struct {
  int64_t first, count, channel, depth, outputs;
  Matrix patches, filter, features;
} Block;

static void convolve_block(Call *call, const Convolution *conv, const Block *block) {
  gather_patches(call, (void *)block->patches.tensor->data, &conv->windows, &conv->images,
                 block->first, block->count, block->channel, block->depth);
  multiply_matrices(call, block->features, block->patches, block->filter, block->count,
                    block->outputs, block->patches.row_step);
}

static void transpose_block(Call *call, const Convolution *conv, const Block *block) {
  Matrix filter = block->filter;
  int64_t width = block->patches.row_step;
  filter.is_transposed = true;
  multiply_matrices(call, block->patches, block->features, filter, block->count, width,
                    block->outputs);
  for (int64_t row = 0; row < block->count && keep_going(call->context); row++) {
    const Tap *tap = conv->windows.taps;
    for (int64_t left = find_taps(&conv->windows, block->first + row); left--; tap++)
      accumulate(&arithmetic_add, &conv->images, tap->pixel * conv->channels + block->channel,
                 block->patches.tensor, row * width + tap->index * block->depth, block->depth);
  }
}

static void each_block(Call *call, const Convolution *conv,
                       void (*work)(Call *, const Convolution *, const Block *)) {
  int64_t depth = conv->channels / conv->groups, outputs = conv->outputs / conv->groups;
  int64_t width = conv->windows.area * depth, places = conv->windows.places;
  int64_t rows = smaller(places, LEAST_BLOCK_ROWS + BLOCK_ELEMENTS / width);
  while (rows > 1 && (uint64_t)dim_multiply(rows, width) > call->bytes_left) rows /= 2;
  Tensor patches;
  new_temporary(call, &patches, conv->filter.dtype, DIMS(rows, width));
  for (int64_t first = 0; first < places; first += rows) {
    for (int64_t group = 0; group < conv->groups; group++) {
      if (!keep_working(call, patches.count)) return;
      work(call, conv,
           &(Block){first, smaller(rows, places - first), group * depth, depth, outputs,
                    .patches = {&patches, .row_step = width},
                    .filter = {&conv->filter, group * outputs, .row_step = conv->outputs},
                    .features = {&conv->features, first * conv->outputs + group * outputs,
                                 .row_step = conv->outputs}});
    }
  }
}

// With one channel in a group and one output for it, a product has nothing to reuse.
static void convolve_channels_apart(Call *call, const Convolution *conv) {
  int64_t channels = conv->channels;
  const float *images = conv->images.data, *filter = conv->filter.data;
  float *out = (float *)conv->features.data;
  for (int64_t place = 0; place < conv->windows.places && keep_working(call, conv->filter.count);
       place++) {
    memset(out, 0, (size_t)channels * sizeof *out);
    const Tap *tap = conv->windows.taps;
    for (int64_t left = find_taps(&conv->windows, place); left--; tap++) {
      const float *pixel = images + tap->pixel * channels,
                  *weights = filter + tap->index * channels;
      VECTORIZED
      for (int64_t i = 0; i < channels; i++) out[i] += pixel[i] * weights[i];
    }
    out += channels;
  }
}

static void convolve(Call *call, const Convolution *conv) {
  if (conv->groups == 1 && is_pointwise(&conv->windows))
    multiply_matrices(call, (Matrix){&conv->features, .row_step = conv->outputs},
                      (Matrix){&conv->images, .row_step = conv->channels},
                      (Matrix){&conv->filter, .row_step = conv->outputs}, conv->windows.places,
                      conv->outputs, conv->channels);
  else if (conv->groups == conv->channels && conv->outputs == conv->channels &&
           conv->filter.dtype == DT_FLOAT)
    convolve_channels_apart(call, conv);
  else
    each_block(call, conv, convolve_block);
}

static bool run_convolution(Call *call) {
  const ConvolutionKind *kind = call->kernel->variant;
  Str filter_format = call_string(call, "filter_format");
  if (filter_format.size && !str_is(filter_format, "HWIO"))
    return refuse_as(call, REFUSAL_NO_KERNEL, "graft cannot compute it with this filter_format");
  Convolution conv;
  Layout layout;
  if (!same_dtypes(call, call->in, 2) || !read_images(call, &layout, &conv.images, 0, kind->rank) ||
      !plan(call, &conv, layout, dims_of(&conv.images)) ||
      !convert(call, &conv.images, conv.filter.dtype) ||
      !new_temporary(call, &conv.features, conv.filter.dtype,
                     dims_append(conv.windows.grid, conv.outputs)))
    return false;
  if (conv.features.count) convolve(call, &conv);
  return apply_fused_ops(call, &conv.features) &&
         add_images(call, conv.features, layout, call->in->dtype);
}

// The sizes may be just the height and the width. Gives them with the channels last.
static bool read_image_sizes(Call *call, Dims *dims, Layout layout, int64_t batch) {
  if (!read_dims(call, dims, call->in) || !require_rank(call, 1, layout.rank)) return false;
  if (dims->rank == 2 && layout.rank == 4) {
    *dims = DIMS(batch, dims->at[0], dims->at[1], call->in[1].shape.dims[2]);
    return true;
  }
  if (dims->rank != layout.rank) return refuse(call, "there must be %d sizes", layout.rank);
  *dims =
      dims_append(dims_splice(*dims, layout.channels, 1, SCALAR_DIMS), dims->at[layout.channels]);
  return true;
}

static bool run_transposed(Call *call) {
  const ConvolutionKind *kind = call->kernel->variant;
  Convolution conv;
  Layout layout;
  Dims dims;
  if (!same_dtypes(call, call->in + 1, 2) ||
      !read_images(call, &layout, &conv.features, 2, kind->rank) ||
      !read_image_sizes(call, &dims, layout, conv.features.shape.dims[0]) ||
      !plan(call, &conv, layout, dims) ||
      !require_shape(call, &conv.features, dims_append(conv.windows.grid, conv.outputs)) ||
      !convert(call, &conv.features, conv.filter.dtype) ||
      !new_zeros(call, &conv.images, conv.filter.dtype, dims))
    return false;
  if (conv.features.count) each_block(call, &conv, transpose_block);
  return add_images(call, conv.images, layout, call->in[1].dtype);
}

static const ConvolutionKind planar = {4, false}, spatial = {5, false}, depthwise = {4, true};

// The fused forms have more inputs.
const Kernel kernel_conv_2d = {AT_LEAST_INPUTS(2), run_convolution, &planar};
const Kernel kernel_conv_3d = {AT_LEAST_INPUTS(2), run_convolution, &spatial};
const Kernel kernel_depthwise_conv = {AT_LEAST_INPUTS(2), run_convolution, &depthwise};
const Kernel kernel_transposed_conv_2d = {3, run_transposed, &planar};
const Kernel kernel_transposed_conv_3d = {3, run_transposed, &spatial};
const Kernel kernel_transposed_depthwise = {3, run_transposed, &depthwise};
