// Ops that resize images with a filter of any width, one axis after the other.
#include "base/quote.h"
#include "eval/windows.h"

#include <float.h>
#include <math.h>

typedef struct {
  const char *name;
  float radius;
  double (*weight)(double distance, double radius);
} Filter;

// One axis of the images, and how the result lies on it.
typedef struct {
  int64_t size;
  float step, shift; // In the image's pixels: the width of one of the result's, and its start.
  const Filter *filter;
  float stretch; // Of the filter.
} Resampling;

// Sets a weight for each pixel of the span that it returns, at that pixel's position.
typedef AxisRange Weigher(float *weights, const Resampling *axis, int64_t index);

static int64_t nearest_pixel(float position, int64_t size) {
  return position >= (float)size ? size - 1
         : position > 0          ? smaller((int64_t)position, size - 1)
                                 : 0;
}

static AxisRange pixels_between(float first, float last, int64_t size) {
  int64_t start = nearest_pixel(first, size);
  return (AxisRange){start, 1, nearest_pixel(last, size) - start + 1};
}

// The last pixel also covers whatever lies past the image.
static AxisRange weigh_by_area(float *weights, const Resampling *axis, int64_t index) {
  float start = (float)index * axis->step, end = (float)(index + 1) * axis->step;
  AxisRange span = pixels_between(start, ceilf(end) - 1, axis->size);
  for (int64_t i = span.first; i < span.first + span.count; i++) {
    float covered_end = i == axis->size - 1 ? end : fminf(end, (float)(i + 1));
    weights[i] = (covered_end - fmaxf(start, (float)i)) / axis->step;
  }
  return span;
}

static AxisRange weigh_by_filter(float *weights, const Resampling *axis, int64_t index) {
  const Filter *filter = axis->filter;
  float center = ((float)index + 0.5F) * axis->step + axis->shift, sum = 0;
  if (center < 0 || center > (float)axis->size) return (AxisRange){0};
  float reach = filter->radius * axis->stretch;
  AxisRange span =
      pixels_between(ceilf(center - reach - 0.5F), floorf(center + reach - 0.5F), axis->size);
  for (int64_t i = span.first; i < span.first + span.count; i++) {
    float distance = fabsf(((float)i + 0.5F - center) * (1 / axis->stretch));
    weights[i] = distance < filter->radius ? (float)filter->weight(distance, filter->radius) : 0;
    sum += weights[i];
  }
  for (int64_t i = span.first; i < span.first + span.count; i++) weights[i] /= sum;
  return fabsf(sum) >= 1000 * FLT_MIN ? span : (AxisRange){0};
}

static bool resample(Call *call, Tensor *images, int axis, int64_t count, Weigher *weigh,
                     const Resampling *resampling) {
  const float *in = convert(call, images, DT_FLOAT);
  int64_t size = resampling->size, width = axis_step(images->shape, axis);
  int64_t lines = extents_product(images->shape, 0, axis);
  float *weights = new_array(call, size, sizeof *weights);
  float *out =
      new_zeros(call, images, DT_FLOAT, dims_splice(dims_of(images), axis, 1, DIMS(count)));
  for (int64_t index = 0; images->count && index < count && keep_going(call->context); index++) {
    AxisRange span = weigh(weights, resampling, index);
    afford(call, dim_multiply(images->count, span.count));
    for (int64_t line = 0; line < lines && keep_going(call->context); line++) {
      float *to = out + (line * count + index) * width;
      for (int64_t i = span.first; i < span.first + span.count && keep_working(call, width); i++) {
        const float *from = in + (line * size + i) * width, weight = weights[i];
        VECTORIZED
        for (int64_t k = 0; k < width; k++) to[k] += weight * from[k];
      }
    }
  }
  return !failed(call->context);
}

static bool run_resize_area(Call *call) {
  Tensor images = call->in[0];
  Dims size;
  if (!read_new_size(call, &size, 1)) return false;
  for (int axis = 1; axis <= 2; axis++) {
    int64_t count = size.at[axis - 1], ends = call_flag(call, "align_corners") && count > 1;
    Resampling resampling = {.size = images.shape.dims[axis]};
    ends &= resampling.size > 1;
    resampling.step = (float)(resampling.size - ends) / (float)(count - ends);
    if (!resample(call, &images, axis, count, weigh_by_area, &resampling)) return false;
  }
  return add_result(call, images, DT_FLOAT);
}

static double lanczos(double x, double radius) {
  return x <= 1e-3 ? 1 : radius * sin(M_PI * x) * sin(M_PI * x / radius) / (M_PI * M_PI * x * x);
}
static double gaussian(double x, double radius) {
  return exp(-4.5 * x * x / (radius * radius));
}
static double box(double x, double radius) {
  return x < radius / 2 ? 1 : x == radius / 2 ? 0.5 : 0;
}
static double triangle(double x, double radius) {
  return radius - x;
}
static double keys_cubic(double x, double radius) {
  return x < radius / 2 ? (1.5 * x - 2.5) * x * x + 1 : ((2.5 - 0.5 * x) * x - 4) * x + 2;
}
static double mitchell_cubic(double x, double radius) {
  return (x < radius / 2 ? (21 * x - 36) * x * x + 16 : ((36 - 7 * x) * x - 60) * x + 32) / 18;
}

static const Filter *read_filter(Call *call) {
  static const Filter filters[] = {
      {"lanczos1", 1, lanczos},
      {"lanczos3", 3, lanczos},
      {"lanczos5", 5, lanczos},
      {"gaussian", 1.5F, gaussian},
      {"box", 1, box},
      {"triangle", 1, triangle},
      {"keyscubic", 2, keys_cubic},
      {"mitchellcubic", 2, mitchell_cubic},
  };
  Str name = call_string(call, "kernel_type");
  for (size_t i = 0; i < COUNT_OF(filters); i++)
    if (str_is(name, filters[i].name)) return &filters[i];
  refuse_as(call, REFUSAL_NO_KERNEL, "graft cannot compute it with the filter %s", QUOTED(name));
  return NULL;
}

static bool run_scale_and_translate(Call *call) {
  Tensor images = call->in[0];
  const Tensor *scales = &call->in[2], *shifts = &call->in[3];
  const Filter *filter = read_filter(call);
  Dims size;
  if (!filter || !read_new_size(call, &size, 1) || !require_shape(call, scales, DIMS(2)) ||
      !require_shape(call, shifts, DIMS(2)))
    return false;
  for (int axis = 1; axis <= 2; axis++) {
    double scale = tensor_double(scales, axis - 1);
    if (!(scale > 0)) return refuse(call, "a scale is not positive");
    float step = (float)(1 / scale), shift = -step * (float)tensor_double(shifts, axis - 1);
    Resampling resampling = {images.shape.dims[axis], step, shift, filter,
                             .stretch = call_flag(call, "antialias") ? fmaxf(step, 1) : 1};
    if (!resample(call, &images, axis, size.at[axis - 1], weigh_by_filter, &resampling))
      return false;
  }
  return add_result(call, images, DT_FLOAT);
}

const Kernel kernel_resize_area = {2, run_resize_area, NULL};
const Kernel kernel_scale_and_translate = {4, run_scale_and_translate, NULL};
