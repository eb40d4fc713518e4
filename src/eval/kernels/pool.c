// Ops that sum up or list the elements of each window of an image.
#include "eval/arithmetic.h"
#include "eval/windows.h"

typedef struct {
  int rank;
  bool is_average;
} Pooling;

// A second and a third input, where there are any, take the place of the attributes.
static bool read_pooling(Call *call, Sliding *sliding, Ints *window, int rank) {
  *sliding = call_sliding(call);
  *window = ints_from_attr(call_attr(call, "ksize"));
  if (call->in_count == 3 &&
      !(read_ints(call, window, &call->in[1]) && read_ints(call, &sliding->strides, &call->in[2])))
    return false;
  return (window->count == rank && sliding->strides.count == rank) ||
         refuse(call, "the window and the strides are not for %d axes", rank);
}

// TensorFlow pools either pixels or whole groups of channels. The latter are an image too.
static bool see_channels_as_pixels(Call *call, Tensor *images, Sliding *sliding, Ints *window,
                                   Layout layout) {
  int64_t size = window->at[layout.channels], channels = dim_at(dims_of(images), -1);
  for (int axis = 0; axis < layout.rank; axis++)
    if (sliding->strides.at[axis] != window->at[axis] ||
        (axis != layout.channels && window->at[axis] != 1))
      return refuse(call, "a window of channels must be one pixel large, and move by its size");
  if (size <= 0 || channels % size) return refuse(call, "the window must divide the channels");
  *sliding = (Sliding){STR("VALID"), .strides = {4, {1, 1, 1, 1}}};
  *window = (Ints){4, {1, 1, 1, 1}};
  window->at[layout.first_spatial] = size;
  return reshape(call, images, DIMS(images->count / size, size, 1, 1));
}

static bool pool(Call *call, Tensor *images, const Windows *windows, bool is_average) {
  DType dtype = images->dtype;
  int64_t channels = dim_at(dims_of(images), -1), most_taps = 1;
  for (const WindowAxis *axis = windows->axes; axis < windows->axes + SPATIAL_AXES; axis++) {
    if (axis->before >= axis->window || axis->after >= axis->window)
      return refuse(call, "a padding is not smaller than the window");
    most_taps *= smaller(axis->window, axis->size);
  }
  const Arithmetic *op = is_average ? &arithmetic_add : &arithmetic_largest_number;
  Tensor totals;
  if (!new_filled(call, &totals, dtype, dims_append(windows->grid, channels),
                  is_average ? 0 : -largest_finite(dtype)) ||
      !afford(call, dim_multiply(totals.count, most_taps)) || !convert(call, images, totals.dtype))
    return false;
  for (int64_t at = 0; at < totals.count && keep_working(call, most_taps * channels);
       at += channels) {
    int64_t count = find_taps(windows, at / channels);
    for (const Tap *tap = windows->taps; tap < windows->taps + count; tap++)
      accumulate(op, &totals, at, images, tap->pixel * channels, channels);
    if (is_average) divide_totals(&totals, at, channels, (double)count);
  }
  *images = totals;
  return !failed(call->context);
}

static bool run_pool(Call *call) {
  const Pooling *kind = call->kernel->variant;
  Tensor images;
  Layout layout;
  Sliding sliding;
  Ints window;
  Windows windows;
  if (!require_number(call, call->in) || !read_images(call, &layout, &images, 0, kind->rank) ||
      !read_pooling(call, &sliding, &window, kind->rank))
    return false;
  Dims dims = dims_of(&images);
  int64_t group = window.at[layout.channels];
  if (window.at[0] != 1 || (group != 1 && (kind->is_average || kind->rank != 4)))
    return refuse(call, "a window cannot span the batch or the channels");
  if ((group != 1 && !see_channels_as_pixels(call, &images, &sliding, &window, layout)) ||
      !place_windows(call, &windows, &sliding, layout, dims_of(&images),
                     window.at + layout.first_spatial) ||
      !pool(call, &images, &windows, kind->is_average))
    return false;
  if (group != 1) reshape(call, &images, dims_splice(dims, 3, 1, DIMS(dims.at[3] / group)));
  return add_images(call, images, layout, call->in->dtype);
}

static bool run_extract_patches(Call *call) {
  Sliding sliding = call_sliding(call);
  sliding.dilations = ints_from_attr(call_attr(call, "rates"));
  Ints window = ints_from_attr(call_attr(call, "ksizes"));
  if (window.count != 4 || window.at[0] != 1 || window.at[3] != 1)
    return refuse(call, "ksizes must be [1, rows, columns, 1]");
  Tensor images;
  Layout layout;
  Windows windows;
  if (!read_images(call, &layout, &images, 0, 4) ||
      !place_windows(call, &windows, &sliding, layout, dims_of(&images), window.at + 1) ||
      !convert(call, &images, images.dtype))
    return false;
  int64_t channels = images.shape.dims[3];
  Dims dims = dims_append(windows.grid, dim_multiply(windows.area, channels));
  void *out = add_output(call, images.dtype, dims, false);
  if (out && channels) gather_patches(call, out, &windows, &images, 0, windows.places, 0, channels);
  return out != NULL;
}

const Kernel kernel_max_pool = {1, run_pool, &(const Pooling){4, false}};
const Kernel kernel_max_pool_v2 = {3, run_pool, &(const Pooling){4, false}};
const Kernel kernel_max_pool_3d = {1, run_pool, &(const Pooling){5, false}};
const Kernel kernel_avg_pool = {1, run_pool, &(const Pooling){4, true}};
const Kernel kernel_avg_pool_3d = {1, run_pool, &(const Pooling){5, true}};
const Kernel kernel_extract_patches = {1, run_extract_patches, NULL};
