// Ops that make one tensor from the elements of several.
#include "eval/elementwise.h"

// For each index of the axes before `axis`, each part in turn gives its share of elements.
static bool interleave(Call *call, const Tensor *parts, size_t count, Dims dims, int axis) {
  if (!same_dtypes(call, parts, count)) return false;
  char *out = add_output(call, parts->dtype, dims, false);
  if (!out || last_output(call)->count == 0) return out != NULL;
  size_t size = element_size(parts->dtype);
  int64_t rows = dims_product(dims_range(dims, 0, axis)), width = last_output(call)->count / rows;
  for (size_t i = 0; i < count; i++) {
    int64_t share = parts[i].count / rows;
    for (int64_t row = 0; share && row < rows && keep_going(call->context); row++)
      copy_elements(out + (size_t)(row * width) * size, &parts[i], (Stride){row * share, 1}, share);
    out += (size_t)share * size;
  }
  return true;
}

static bool concatenate(Call *call, const Tensor *parts, Tensor axis_input) {
  size_t count = call->in_count - 1;
  int axis;
  if (!read_axis(call, &axis, &axis_input, parts->shape.rank)) return false;
  Dims dims = dims_of(parts);
  for (size_t i = 1; i < count; i++) {
    Dims other = dims_of(&parts[i]);
    int64_t size = other.at[axis];
    other.at[axis] = dims.at[axis];
    if (!shape_equal(dims_as_shape(&other), dims_as_shape(&dims)))
      return refuse_shapes(call, parts->shape, parts[i].shape);
    dims.at[axis] = dim_add(dims.at[axis], size);
  }
  return interleave(call, parts, count, dims, axis);
}

static bool run_concat(Call *call) {
  return concatenate(call, call->in + 1, as_scalar(call->in[0]));
}

static bool run_concat_v2(Call *call) {
  return concatenate(call, call->in, as_scalar(call->in[call->in_count - 1]));
}

static bool run_pack(Call *call) {
  Dims dims = dims_of(call->in);
  int axis;
  for (size_t i = 1; i < call->in_count; i++)
    if (!require_shape(call, &call->in[i], dims)) return false;
  return normalize_axis(call, &axis, call_int(call, "axis"), dims.rank + 1) &&
         interleave(call, call->in, call->in_count,
                    dims_splice(dims, axis, 0, DIMS((int64_t)call->in_count)), axis);
}

static bool choose(Call *call, const Tensor *in) {
  if (in->dtype != DT_BOOL) return refuse(call, "the condition is not boolean");
  if (!same_dtypes(call, in + 1, 2)) return false;
  size_t size = element_size(in[1].dtype);
  Walk walk;
  uint8_t conditions[RUN_LENGTH];
  Str choices[2][RUN_LENGTH]; // No element is larger.
  char *out = add_elementwise_output(call, &walk, in[1].dtype, in, 3);
  while (out && walk_next(call->context, &walk)) {
    copy_elements(conditions, in, walk.operands[0], walk.count);
    for (int k = 0; k < 2; k++)
      copy_elements(choices[k], &in[1 + k], walk.operands[1 + k], walk.count);
    for (size_t i = 0; i < (size_t)walk.count; i++, out += size)
      memcpy(out, (const char *)choices[!conditions[i]] + i * size, size);
  }
  return out != NULL;
}

static bool run_select_v2(Call *call) {
  return choose(call, call->in);
}

// The first version does not broadcast, but a vector of conditions picks whole rows.
static bool run_select(Call *call) {
  Tensor in[3] = {call->in[0], call->in[1], call->in[2]};
  Dims dims = dims_of(&in[1]), condition = dims_of(in);
  bool picks_rows = condition.rank == 1 && dims.rank > 1 && in->count == dims.at[0];
  if (!require_shape(call, &in[2], dims)) return false;
  if (condition.rank > 0 && !picks_rows && !require_shape(call, in, dims)) return false;
  while (condition.rank < dims.rank) condition = dims_append(condition, 1);
  in->shape = dims_as_shape(&condition);
  return choose(call, in);
}

const Kernel kernel_concat = {AT_LEAST_INPUTS(2), run_concat, NULL};
const Kernel kernel_concat_v2 = {AT_LEAST_INPUTS(2), run_concat_v2, NULL};
const Kernel kernel_pack = {AT_LEAST_INPUTS(1), run_pack, NULL};
const Kernel kernel_select = {3, run_select, NULL};
const Kernel kernel_select_v2 = {3, run_select_v2, NULL};
