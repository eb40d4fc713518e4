#include "eval/windows.h"

#include "base/quote.h"

bool read_images(Call *call, Layout *layout, Tensor *images, size_t input, int rank) {
  Str format = call_string(call, "data_format");
  *images = call->in[input];
  if (!layout_from_format(layout, format, rank))
    return refuse_as(call, REFUSAL_NO_KERNEL, "graft cannot compute it in the format %s",
                     QUOTED(format));
  return require_rank(call, input, rank) && move_axis(call, images, layout->channels, rank - 1);
}

bool add_images(Call *call, Tensor images, Layout layout, DType dtype) {
  return move_axis(call, &images, layout.rank - 1, layout.channels) &&
         add_result(call, images, dtype);
}

bool read_new_size(Call *call, Dims *size, size_t input) {
  if (!require_rank(call, 0, 4) || !require_shape(call, &call->in[input], DIMS(2)) ||
      !read_dims(call, size, &call->in[input]))
    return false;
  return (dims_product(*size) != 0 && extents_product(call->in->shape, 1, 3) > 0) ||
         refuse(call, "an image must have a height and a width");
}

Sliding call_sliding(const Call *call) {
  return (Sliding){call_string(call, "padding"), ints_from_attr(call_attr(call, "strides")),
                   ints_from_attr(call_attr(call, "dilations")),
                   ints_from_attr(call_attr(call, "explicit_paddings"))};
}

static bool check_sliding(Call *call, const Sliding *sliding, Layout layout) {
  if (sliding->strides.count != layout.rank ||
      (sliding->dilations.count > 0 && sliding->dilations.count != layout.rank) ||
      (str_is(sliding->padding, "EXPLICIT") && sliding->explicit_paddings.count != 2 * layout.rank))
    return refuse(call, "the strides, dilations and paddings are not for %d axes", layout.rank);
  for (int axis = 0; axis < layout.rank; axis++) {
    WindowAxis along = window_along(sliding, axis, 1, 1);
    if (along.stride <= 0 || along.dilation <= 0 || along.before < 0 || along.after < 0)
      return refuse(call, "a stride or a dilation is not positive, or a padding is negative");
    if ((axis == 0 || axis == layout.channels) &&
        (along.stride != 1 || along.dilation != 1 || along.before || along.after))
      return refuse(call, "a window cannot move along the batch or the channels");
  }
  return true;
}

bool place_windows(Call *call, Windows *windows, const Sliding *sliding, Layout layout, Dims images,
                   const int64_t *window) {
  if (!check_sliding(call, sliding, layout)) return false;
  *windows = (Windows){.grid = DIMS(images.at[0]), .area = 1};
  windows->axes[0] = (WindowAxis){.size = 1, .window = 1, .stride = 1, .dilation = 1, .places = 1};
  int count = layout.rank - 2;
  int64_t most_taps = 1;
  for (int i = 0; i < count; i++) {
    WindowAxis axis = window_along(sliding, layout.first_spatial + i, images.at[1 + i], window[i]);
    if (axis.reach <= 0 || axis.places < 0 || dim_add(window_padded_size(axis), axis.dilation) < 0)
      return refuse(call, "the window is empty, or does not fit into the image");
    windows->axes[SPATIAL_AXES - count + i] = axis;
    windows->grid = dims_append(windows->grid, axis.places);
    windows->area = dim_multiply(windows->area, axis.window);
    most_taps = dim_multiply(most_taps, smaller(axis.window, axis.size));
  }
  windows->places = dims_product(windows->grid);
  windows->taps = new_array(call, windows->places ? most_taps : 0, sizeof(Tap));
  return windows->taps != NULL;
}

// The elements of a window that lie inside the image along one axis.
typedef struct {
  int64_t origin;     // Where the window starts, which may be in the padding.
  int64_t first, end; // Within the window.
} Overlap;

static int64_t steps_to_cover(int64_t distance, int64_t step) {
  return distance <= 0 ? 0 : step == 1 ? distance : (distance + step - 1) / step;
}

static Overlap overlap_at(const WindowAxis *axis, int64_t place) {
  int64_t origin = place * axis->stride - axis->before;
  return (Overlap){origin, steps_to_cover(-origin, axis->dilation),
                   smaller(axis->window, steps_to_cover(axis->size - origin, axis->dilation))};
}

int64_t find_taps(const Windows *windows, int64_t place) {
  const WindowAxis *axes = windows->axes;
  Overlap inside[SPATIAL_AXES];
  for (int i = SPATIAL_AXES - 1; i >= 0; place /= axes[i--].places) {
    inside[i] = overlap_at(&axes[i], place % axes[i].places);
    if (inside[i].first >= inside[i].end) return 0;
  }
  Tap *tap = windows->taps;
  for (int64_t z = inside[0].first; z < inside[0].end; z++) {
    int64_t plane = place * axes[0].size + inside[0].origin + z * axes[0].dilation;
    for (int64_t y = inside[1].first; y < inside[1].end; y++) {
      int64_t row = plane * axes[1].size + inside[1].origin + y * axes[1].dilation;
      // A pooling's window may have more elements than can be numbered, and needs no numbers.
      int64_t index = windows->area < 0 ? 0 : (z * axes[1].window + y) * axes[2].window;
      for (int64_t x = inside[2].first; x < inside[2].end; x++)
        *tap++ = (Tap){index + x, row * axes[2].size + (inside[2].origin + x * axes[2].dilation)};
    }
  }
  return tap - windows->taps;
}

void gather_patches(Call *call, void *patches, const Windows *windows, const Tensor *images,
                    int64_t first, int64_t count, int64_t channel, int64_t depth) {
  size_t size = element_size(images->dtype), tap_size = (size_t)depth * size;
  size_t pixel_size = (size_t)images->shape.dims[images->shape.rank - 1] * size;
  size_t row_size = (size_t)windows->area * tap_size;
  const char *pixels = (const char *)images->data + (size_t)channel * size;
  char *row = patches;
  for (int64_t i = 0; i < count && keep_going(call->context); i++, row += row_size) {
    int64_t tap_count = find_taps(windows, first + i);
    if (tap_count < windows->area) memset(row, 0, row_size);
    for (const Tap *tap = windows->taps, *end = tap + tap_count, *next; tap < end; tap = next) {
      // Neighbours in both the window and the image go in one copy.
      for (next = tap + 1; tap_size == pixel_size && next < end; next++)
        if (next->index != next[-1].index + 1 || next->pixel != next[-1].pixel + 1) break;
      memcpy(row + (size_t)tap->index * tap_size, pixels + (size_t)tap->pixel * pixel_size,
             (size_t)(next - tap) * tap_size);
    }
  }
}
