#include "shapes/window.h"

bool layout_from_format(Layout *layout, Str format, int rank) {
  bool channels_lead = str_is(format, "NCHW") || str_is(format, "NCDHW");
  *layout = (Layout){rank, channels_lead ? 2 : 1, channels_lead ? 1 : rank - 1};
  return channels_lead || !format.size || str_is(format, "NHWC") || str_is(format, "NDHWC");
}

// Pads so that there is a window for every stride's worth of elements, and more at the end.
static void pad_evenly(WindowAxis *axis) {
  axis->places = axis->size / axis->stride + (axis->size % axis->stride != 0);
  if (axis->reach < 0 || axis->places == 0) return;
  int64_t last_elements = axis->size - (axis->places - 1) * axis->stride;
  int64_t padding = axis->reach > last_elements ? axis->reach - last_elements : 0;
  axis->before = padding / 2;
  axis->after = padding - axis->before;
}

WindowAxis window_along(const Sliding *sliding, int axis, int64_t size, int64_t window) {
  WindowAxis along = {
      .size = size,
      .window = window,
      .stride = int_at(&sliding->strides, axis),
      .dilation = sliding->dilations.count > 0 ? int_at(&sliding->dilations, axis) : 1,
      .reach = DIM_UNKNOWN,
      .places = DIM_UNKNOWN,
  };
  if (window > 0 && along.dilation > 0)
    along.reach = dim_add(dim_multiply(window - 1, along.dilation), 1);
  if (size < 0 || along.stride <= 0) return along;
  if (str_is(sliding->padding, "SAME")) {
    pad_evenly(&along);
    return along;
  }
  if (str_is(sliding->padding, "EXPLICIT")) {
    along.before = int_at(&sliding->explicit_paddings, 2 * (int64_t)axis);
    along.after = int_at(&sliding->explicit_paddings, 2 * (int64_t)axis + 1);
  } else if (!str_is(sliding->padding, "VALID")) {
    return along;
  }
  // The division rounds towards zero, so a window that is a little too large has no places.
  int64_t end = dim_add(window_padded_size(along), along.stride);
  if (end >= 0 && along.reach > 0) along.places = dim_from_int((end - along.reach) / along.stride);
  return along;
}
