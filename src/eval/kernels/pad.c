// Ops that add a margin, and ops that move blocks between the axes of a batch of images.
#include "eval/temporary.h"
#include "shapes/window.h"

static bool read_margins(Call *call, Ints *margins, const Tensor *pairs, int count) {
  return require_shape(call, pairs, DIMS(count, 2)) && read_ints(call, margins, pairs);
}

static bool run_pad(Call *call) {
  Tensor x = call->in[0], filler = call->in_count == 3 ? call->in[2] : (Tensor){.dtype = x.dtype};
  Ints paddings;
  if (filler.dtype != x.dtype || filler.shape.rank != 0)
    return refuse(call, "the padding value is not one %s", dtype_name(x.dtype));
  return read_margins(call, &paddings, &call->in[1], x.shape.rank) &&
         pad(call, &x, paddings.at, &filler) && add_result(call, x, x.dtype);
}

static bool run_mirror_pad(Call *call) {
  Tensor x = call->in[0];
  Ints paddings;
  if (!read_margins(call, &paddings, &call->in[1], x.shape.rank)) return false;
  int64_t edge = str_is(call_string(call, "mode"), "REFLECT"); // It is not repeated then.
  for (int axis = 0; axis < x.shape.rank; axis++) {
    int64_t size = x.shape.dims[axis], before = paddings.at[2 * axis];
    int64_t after = paddings.at[2 * axis + 1];
    if (before < 0 || after < 0 || before > size - edge || after > size - edge)
      return refuse(call, "a padding is negative, or more than axis %d has to mirror", axis);
    if (before == 0 && after == 0) continue;
    int64_t count = dim_add(size, dim_add(before, after));
    int64_t *positions = new_array(call, count, sizeof *positions);
    if (!positions) return false;
    for (int64_t i = 0, at = -before; i < count; i++, at++)
      positions[i] = at < 0 ? edge - 1 - at : at < size ? at : 2 * size - 1 - edge - at;
    if (!take(call, &x, axis, positions, count)) return false;
  }
  return add_result(call, x, x.dtype);
}

// Sees the tensor with more axes, puts those in another order, and joins them again.
static bool shuffle_axes(Call *call, Tensor *x, Dims split, const int64_t *order, Dims joined) {
  return reshape(call, x, split) && permute(call, x, order) && reshape(call, x, joined);
}

static bool run_depth_blocks(Call *call) {
  Tensor x = call->in[0];
  Layout layout;
  if (!layout_from_format(&layout, call_string(call, "data_format"), 4))
    return refuse_as(call, REFUSAL_NO_KERNEL, "graft cannot compute it with packed channels");
  if (!require_rank(call, 0, 4) || !move_axis(call, &x, layout.channels, 3)) return false;
  int64_t block = call_int(call, "block_size"), area = dim_multiply(block, block);
  int64_t batch = x.shape.dims[0], height = x.shape.dims[1], width = x.shape.dims[2];
  int64_t depth = x.shape.dims[3];
  bool to_space = call->kernel == &kernel_depth_to_space;
  if (area <= 0 || (to_space ? depth % area : height % block || width % block))
    return refuse(call, "the sizes are not multiples of the block's");
  Dims split = to_space ? DIMS(batch, height, width, block, block, depth / area)
                        : DIMS(batch, height / block, block, width / block, block, depth);
  Dims joined =
      to_space ? DIMS(batch, dim_multiply(height, block), dim_multiply(width, block), depth / area)
               : DIMS(batch, height / block, width / block, dim_multiply(depth, area));
  return shuffle_axes(call, &x, split, (int64_t[]){0, 1, 3, 2, 4, 5}, joined) &&
         move_axis(call, &x, 3, layout.channels) && add_result(call, x, x.dtype);
}

// The block has a size for each axis after the batch, up to some axis. The margins cover all axes.
static bool read_blocks(Call *call, Dims *block, int64_t *margins) {
  Ints given;
  if (!read_dims(call, block, &call->in[1]) || !require_least_rank(call, 0, 1 + block->rank) ||
      !read_margins(call, &given, &call->in[2], block->rank))
    return false;
  memcpy(margins + 2, given.at, (size_t)given.count * sizeof *margins);
  return dims_product(*block) > 0 || refuse(call, "a block's sizes must be positive");
}

static bool run_space_to_batch(Call *call) {
  Tensor x = call->in[0];
  Dims block;
  int64_t margins[2 * MOST_DIMS] = {0}, order[2 * MOST_DIMS];
  if (!read_blocks(call, &block, margins) || !pad(call, &x, margins, &(Tensor){.dtype = x.dtype}))
    return false;
  Dims joined = dims_of(&x), split = DIMS(joined.at[0]);
  int count = block.rank;
  for (int i = 0; i < count; i++) {
    if (joined.at[1 + i] % block.at[i])
      return refuse(call, "the padded sizes are not multiples of the block's");
    joined.at[1 + i] /= block.at[i];
    split = dims_concat(split, DIMS(joined.at[1 + i], block.at[i]));
    order[i] = 2 + 2 * i;
    order[count + 1 + i] = 1 + 2 * i;
  }
  order[count] = 0;
  order[2 * count + 1] = 2 * count + 1;
  joined.at[0] = dim_multiply(joined.at[0], dims_product(block));
  return shuffle_axes(call, &x, dims_append(split, axis_step(x.shape, count)), order, joined) &&
         add_result(call, x, x.dtype);
}

static bool run_batch_to_space(Call *call) {
  Tensor x = call->in[0];
  Dims block, joined = dims_of(&x);
  int64_t margins[2 * MOST_DIMS] = {0}, order[2 * MOST_DIMS];
  if (!read_blocks(call, &block, margins)) return false;
  if (joined.at[0] % dims_product(block))
    return refuse(call, "the batch size is not a multiple of the block's size");
  joined.at[0] /= dims_product(block);
  int count = block.rank;
  Dims split = dims_concat(block, dims_range(joined, 0, 1 + count));
  for (int i = 0; i < count; i++) {
    joined.at[1 + i] = dim_multiply(joined.at[1 + i], block.at[i]);
    order[1 + 2 * i] = count + 1 + i;
    order[2 + 2 * i] = i;
  }
  order[0] = count;
  order[2 * count + 1] = 2 * count + 1;
  if (!shuffle_axes(call, &x, dims_append(split, axis_step(x.shape, count)), order, joined))
    return false;
  AxisRange ranges[MOST_DIMS];
  for (int i = 0; i < joined.rank; i++) {
    int64_t cropped = dim_add(margins[2 * i], margins[2 * i + 1]);
    if (cropped < 0 || cropped > joined.at[i])
      return refuse(call, "a crop is negative or too large");
    ranges[i] = (AxisRange){margins[2 * i], 1, joined.at[i] - cropped};
  }
  return crop(call, &x, ranges) && add_result(call, x, x.dtype);
}

const Kernel kernel_pad = {2, run_pad, NULL};
const Kernel kernel_pad_v2 = {3, run_pad, NULL};
const Kernel kernel_mirror_pad = {2, run_mirror_pad, NULL};
const Kernel kernel_depth_to_space = {1, run_depth_blocks, NULL};
const Kernel kernel_space_to_depth = {1, run_depth_blocks, NULL};
const Kernel kernel_space_to_batch = {3, run_space_to_batch, NULL};
const Kernel kernel_batch_to_space = {3, run_batch_to_space, NULL};
