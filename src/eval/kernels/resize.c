// Ops that sample images at other positions. They reckon in floats, as TensorFlow does, since the
// rounding of a position decides which pixel is the nearest.
#include "eval/windows.h"

#include <math.h>

enum { MOST_TAPS = 4 };

// How one row or column of the result is mixed from those of the image.
typedef struct {
  int count; // 0 where it lies outside the image.
  int64_t positions[MOST_TAPS];
  float weights[MOST_TAPS];
} Mix;

typedef struct {
  int64_t size; // Of the image.
  float scale;  // The image's pixels for each of the result's.
  bool aligns_corners, has_half_pixels;
} Scaling;

typedef Mix Sampler(const Scaling *scaling, int64_t index);

static int64_t clamp_position(float position, int64_t size) {
  return position <= 0             ? 0
         : position >= (float)size ? size - 1
                                   : smaller((int64_t)position, size - 1);
}

static Mix one_pixel(float position, int64_t size) {
  return (Mix){1, {clamp_position(position, size)}, {1}};
}

static Mix two_pixels(float position, int64_t size) {
  float share = position - floorf(position);
  if (share == 0) return one_pixel(position, size);
  return (Mix){2,
               {clamp_position(floorf(position), size), clamp_position(ceilf(position), size)},
               {1 - share, share}};
}

static float source_position(const Scaling *scaling, int64_t index) {
  float shift = scaling->has_half_pixels ? 0.5F : 0;
  return ((float)index + shift) * scaling->scale - shift;
}

static Mix sample_nearest(const Scaling *scaling, int64_t index) {
  float position = ((float)index + (scaling->has_half_pixels ? 0.5F : 0)) * scaling->scale;
  return one_pixel(scaling->aligns_corners ? roundf(position) : floorf(position), scaling->size);
}

static Mix sample_linear(const Scaling *scaling, int64_t index) {
  return two_pixels(source_position(scaling, index), scaling->size);
}

// Keys's cubic kernel.
static float cubic_weight(double distance, double a) {
  return (float)(distance <= 1 ? ((a + 2) * distance - (a + 3)) * distance * distance + 1
                               : ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a);
}

// TensorFlow looks the weights up in a table. With half pixels, it leaves out those off the image.
static Mix sample_cubic(const Scaling *scaling, int64_t index) {
  const float table_size = 1024;
  float position = source_position(scaling, index), base = floorf(position), sum = 0;
  float share = rintf((position - base) * table_size) / table_size;
  Mix mix = {.count = 4};
  for (int i = 0; i < 4; i++) {
    float wanted = base + (float)(i - 1);
    mix.positions[i] = clamp_position(wanted, scaling->size);
    if (scaling->has_half_pixels && (float)mix.positions[i] != wanted) continue;
    sum += mix.weights[i] =
        cubic_weight(fabsf((float)(i - 1) - share), scaling->has_half_pixels ? -0.5 : -0.75);
  }
  for (int i = 0; i < 4 && scaling->has_half_pixels; i++) mix.weights[i] /= sum;
  return mix;
}

// A mix for each of the `count` rows or columns of the result.
static Mix *plan_axis(Call *call, Sampler *sample, int axis, int64_t count) {
  Scaling scaling = {call->in->shape.dims[axis], .aligns_corners = call_flag(call, "align_corners"),
                     .has_half_pixels = call_flag(call, "half_pixel_centers")};
  if (scaling.aligns_corners && scaling.has_half_pixels)
    refuse(call, "align_corners and half_pixel_centers exclude each other");
  int64_t ends = scaling.aligns_corners && scaling.size > 1 && count > 1;
  scaling.scale = (float)(scaling.size - ends) / (float)(count - ends);
  Mix *mixes = new_array(call, count, sizeof *mixes);
  for (int64_t i = 0; mixes && i < count; i++) mixes[i] = sample(&scaling, i);
  return mixes;
}

// Fills one row of the result from image `image` of the float tensor. Returns the next row.
static float *mix_row(float *out, const Tensor *images, int64_t image, const Mix *row,
                      const Mix *columns, int64_t count, float outside) {
  const int64_t *sizes = images->shape.dims, channels = sizes[3];
  for (const Mix *column = columns; column < columns + count; column++, out += channels) {
    for (int64_t i = 0; i < channels; i++) out[i] = row->count && column->count ? 0 : outside;
    for (int y = 0; y < row->count; y++) {
      for (int x = 0; x < column->count; x++) {
        int64_t at = (image * sizes[1] + row->positions[y]) * sizes[2] + column->positions[x];
        const float *pixel = (const float *)images->data + at * channels;
        float weight = row->weights[y] * column->weights[x];
        VECTORIZED
        for (int64_t i = 0; i < channels; i++) out[i] += weight * pixel[i];
      }
    }
  }
  return out;
}

static bool interpolate(Call *call, Sampler *sample) {
  Tensor images = call->in[0];
  Dims size;
  if (!read_new_size(call, &size, 1) || !convert(call, &images, DT_FLOAT)) return false;
  float *out = add_output(call, DT_FLOAT, dims_splice(dims_of(&images), 1, 2, size), false);
  if (!out || images.count == 0) return out != NULL;
  const Mix *rows = plan_axis(call, sample, 1, size.at[0]);
  const Mix *columns = plan_axis(call, sample, 2, size.at[1]);
  for (int64_t i = 0; i < images.shape.dims[0] * size.at[0] && keep_going(call->context); i++)
    out = mix_row(out, &images, i / size.at[0], &rows[i % size.at[0]], columns, size.at[1], 0);
  return true;
}

static bool run_resize_bilinear(Call *call) {
  return interpolate(call, sample_linear);
}

static bool run_resize_bicubic(Call *call) {
  return interpolate(call, sample_cubic);
}

static bool run_resize_nearest(Call *call) {
  Tensor images = call->in[0];
  Dims size;
  if (!read_new_size(call, &size, 1)) return false;
  for (int axis = 2; axis >= 1; axis--) {
    int64_t count = size.at[axis - 1];
    const Mix *mixes = plan_axis(call, sample_nearest, axis, count);
    int64_t *positions = new_array(call, count, sizeof *positions);
    if (!positions) return false;
    for (int64_t i = 0; i < count; i++) positions[i] = mixes[i].positions[0];
    if (!take(call, &images, axis, positions, count)) return false;
  }
  return add_result(call, images, images.dtype);
}

// `box` has the first and the last position along this axis two elements apart, from 0 to 1.
static void plan_crop(Mix *mixes, int64_t count, const float *box, int64_t size, bool is_nearest) {
  float last = (float)(size - 1), step = (box[2] - box[0]) * last / (float)(count - 1);
  for (int64_t i = 0; i < count; i++) {
    float position = count > 1 ? box[0] * last + (float)i * step : 0.5F * (box[0] + box[2]) * last;
    if (!(position >= 0 && position <= last))
      mixes[i] = (Mix){0};
    else
      mixes[i] = is_nearest ? one_pixel(roundf(position), size) : two_pixels(position, size);
  }
}

static bool run_crop_and_resize(Call *call) {
  Tensor images = call->in[0], boxes = call->in[1];
  const Tensor *owners = &call->in[2];
  Dims size;
  if (!read_new_size(call, &size, 3) || !require_integer(call, owners) ||
      ((boxes.count || owners->count) &&
       !(require_rank(call, 2, 1) && require_shape(call, &boxes, DIMS(owners->count, 4)))) ||
      !convert(call, &images, DT_FLOAT) || !convert(call, &boxes, DT_FLOAT))
    return false;
  const int64_t *sizes = images.shape.dims, height = size.at[0], width = size.at[1];
  float *out = add_output(call, DT_FLOAT, DIMS(owners->count, height, width, sizes[3]), false);
  if (!out || last_output(call)->count == 0) return out != NULL;
  Mix *rows = new_array(call, height, sizeof *rows),
      *columns = new_array(call, width, sizeof *rows);
  bool is_nearest = str_is(call_string(call, "method"), "nearest");
  float outside = call_real(call, "extrapolation_value");
  for (int64_t i = 0; i < owners->count && keep_going(call->context); i++) {
    const float *box = (const float *)boxes.data + 4 * i;
    int64_t image = tensor_int(owners, i);
    if (image < 0 || image >= sizes[0]) return refuse_index(call, image, sizes[0]);
    if (!isfinite(box[0] + box[1] + box[2] + box[3])) return refuse(call, "a box is not finite");
    plan_crop(rows, height, box, sizes[1], is_nearest);
    plan_crop(columns, width, box + 1, sizes[2], is_nearest);
    for (int64_t y = 0; y < height; y++)
      out = mix_row(out, &images, image, &rows[y], columns, width, outside);
  }
  return true;
}

const Kernel kernel_resize_bilinear = {2, run_resize_bilinear, NULL};
const Kernel kernel_resize_bicubic = {2, run_resize_bicubic, NULL};
const Kernel kernel_resize_nearest = {2, run_resize_nearest, NULL};
const Kernel kernel_crop_and_resize = {4, run_crop_and_resize, NULL};
