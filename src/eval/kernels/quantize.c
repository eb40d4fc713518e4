// Ops that read quantized numbers, or round reals as quantizing would. They reckon in floats, as
// TensorFlow does, since a rounding may decide between two steps.
#include "eval/temporary.h"
#include "ops/integers.h"

#include <math.h>

// A code stands for (code + shift) * scale + offset.
typedef struct {
  float shift, scale, offset;
} Decoding;

static Decoding decoding_for(const Call *call, float min, float max) {
  DType dtype = call->in->dtype;
  float lowest = (float)integer_lowest(dtype), highest = (float)integer_highest(dtype);
  Str mode = call_string(call, "mode");
  if (str_is(mode, "SCALED")) {
    float least = lowest + (float)call_flag(call, "narrow_range");
    return (Decoding){.scale = lowest == 0 ? max / highest : fmaxf(min / least, max / highest)};
  }
  float scale = (max - min) / (highest - lowest);
  if (!str_is(mode, "MIN_FIRST")) return (Decoding){-lowest, scale, min};
  float rounded_min = max == min ? min : roundf(min / scale) * scale;
  return (Decoding){0, scale, rounded_min - lowest * scale};
}

// The second and third inputs have a bound for each position along the axis, or for -1 just one.
static bool require_ranges(Call *call, int64_t axis) {
  if (axis < -1 || axis >= call->in->shape.rank) return refuse(call, "the axis does not exist");
  int64_t count = axis < 0 ? 1 : call->in->shape.dims[axis];
  for (const Tensor *bounds = call->in + 1; bounds < call->in + 3; bounds++) {
    if (!require_real(call, bounds)) return false;
    if (bounds->count != count) return refuse_shapes(call, call->in->shape, bounds->shape);
  }
  return true;
}

static float bound_at(const Call *call, size_t input, int64_t index) {
  return (float)tensor_double(&call->in[input], index);
}

static bool run_dequantize(Call *call) {
  Tensor x = call->in[0];
  int64_t axis = call_int(call, "axis");
  if (!dtype_is_integer(x.dtype)) return refuse_dtype(call, x.dtype);
  if (!require_ranges(call, axis)) return false;
  int64_t count = call->in[1].count, width = axis < 0 ? x.count : axis_step(x.shape, (int)axis);
  float *values = convert_to_copy(call, &x, DT_FLOAT);
  for (int64_t range = 0; x.count && range < count && keep_going(call->context); range++) {
    Decoding decoding = decoding_for(call, bound_at(call, 1, range), bound_at(call, 2, range));
    for (int64_t at = range * width; at < x.count; at += count * width)
      for (int64_t i = at; i < at + width; i++)
        values[i] = (values[i] + decoding.shift) * decoding.scale + decoding.offset;
  }
  return values && add_result(call, x, attr_dtype(call_attr(call, "dtype")));
}

static bool require_bits(Call *call) {
  int64_t bits = call_int(call, "num_bits");
  return (bits >= 2 && bits <= 16) || refuse(call, "num_bits must be between 2 and 16");
}

// Rounds every `step`th element to the nearest of the evenly spaced values that cover a range,
// which is first nudged so that zero is one of them.
static void round_to_steps(Call *call, float *values, int64_t count, int64_t step, float min,
                           float max) {
  int64_t bits = call_int(call, "num_bits");
  float first = call_flag(call, "narrow_range"), last = (float)((1 << bits) - 1);
  float scale = (max - min) / (last - first), inverse = (last - first) / (max - min);
  float zero = roundf(fminf(fmaxf(first - min / scale, first), last));
  float low = (first - zero) * scale, high = (last - zero) * scale;
  float zero_step = floorf(-low * inverse + 0.5F);
  bool divides = call->kernel == &kernel_fake_quant_vars;
  for (int64_t i = 0; i < count; i += step) {
    float clamped = values[i] > high ? high : values[i];
    float shifted = (clamped < low ? low : clamped) - low;
    float steps = floorf((divides ? shifted / scale : shifted * inverse) - zero_step + 0.5F);
    values[i] = min == 0 && max == 0 ? 0 : steps * scale;
  }
}

static bool run_fake_quant_args(Call *call) {
  Tensor x = call->in[0];
  float min = call_real(call, "min"), max = call_real(call, "max");
  if (!require_bits(call)) return false;
  if (!(min < max)) return refuse(call, "min must be less than max");
  float *values = convert_to_copy(call, &x, DT_FLOAT);
  if (values) round_to_steps(call, values, x.count, 1, min, max);
  return add_result(call, x, DT_FLOAT);
}

static bool run_fake_quant_vars(Call *call) {
  Tensor x = call->in[0];
  bool has_channels = call->kernel == &kernel_fake_quant_channels;
  if (!require_bits(call) || !require_rank(call, 1, has_channels) ||
      !require_rank(call, 2, has_channels) ||
      !require_ranges(call, has_channels ? x.shape.rank - 1 : -1))
    return false;
  float *values = convert_to_copy(call, &x, DT_FLOAT);
  int64_t count = call->in[1].count;
  for (int64_t i = 0; x.count && i < count && keep_going(call->context); i++)
    round_to_steps(call, values + i, x.count - i, count, bound_at(call, 1, i),
                   bound_at(call, 2, i));
  return add_result(call, x, DT_FLOAT);
}

const Kernel kernel_dequantize = {3, run_dequantize, NULL};
const Kernel kernel_fake_quant_args = {1, run_fake_quant_args, NULL};
const Kernel kernel_fake_quant_vars = {3, run_fake_quant_vars, NULL};
const Kernel kernel_fake_quant_channels = {3, run_fake_quant_vars, NULL};
