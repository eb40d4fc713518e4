// Ops that combine the elements along some axes.
#include "eval/arithmetic.h"

#include <math.h>

// Reals add up as doubles, which agrees with TensorFlow to within its own rounding, whatever order
// its threads take. An extreme needs no more digits than the elements have.
static DType total_dtype(const Arithmetic *op, DType dtype) {
  if (dtype_class(dtype) != DTYPE_FLOATING) return dtype;
  return dtype == DT_FLOAT && isinf(op->identity) ? DT_FLOAT : DT_DOUBLE;
}

static void load_terms(Run *run, DType dtype, const Tensor *in, const Walk *walk) {
  Stride from = {walk->at, 1};
  if (dtype == DT_FLOAT) {
    copy_elements(run, in, from, walk->count);
  } else if (dtype == DT_DOUBLE) {
    load_reals(run->reals, in, from, walk->count);
    flush_denormals(run->reals, in->dtype, walk->count);
  } else {
    load_ints(run->ints, in, from, walk->count);
  }
}

// The walk is over the input, and its operand is the totals.
static void accumulate_all(Call *call, const Arithmetic *op, const Tensor *totals, Walk *walk) {
  Run run;
  Tensor terms = {.dtype = totals->dtype, .data = &run};
  while (walk_next(call->context, walk)) {
    load_terms(&run, terms.dtype, call->in, walk);
    int64_t count = walk->count;
    // Terms of one total are folded in halves, so that they too go a row at a time.
    for (; walk->operands[0].step == 0 && count > 1; count -= count / 2)
      accumulate(op, &terms, 0, &terms, count - count / 2, count / 2);
    accumulate(op, totals, walk->operands[0].start, &terms, 0, count);
  }
}

static bool reduce(Call *call, const Arithmetic *op, bool is_mean) {
  const Tensor *in = call->in;
  bool is_reduced[MOST_DIMS], keeps_axes = call_flag(call, "keep_dims");
  if (!require_arithmetic(call, op, in->dtype) ||
      !read_axis_set(call, is_reduced, &in[1], in->shape.rank) || !afford(call, in->count))
    return false;
  Dims kept = dims_of(in), dims = SCALAR_DIMS;
  int64_t term_count = 1;
  for (int i = 0; i < kept.rank; i++) {
    if (is_reduced[i]) term_count *= kept.at[i], kept.at[i] = 1;
    if (keeps_axes || !is_reduced[i]) dims = dims_append(dims, kept.at[i]);
  }
  if (term_count == 1) return add_view(call, in, dims);

  Tensor totals;
  void *data = new_filled(call, &totals, total_dtype(op, in->dtype), dims, op->identity);
  if (!data) return false;
  Walk walk;
  walk_broadcast(&walk, &(Tensor){.shape = in->shape}, &(Tensor){.shape = dims_as_shape(&kept)}, 1);
  accumulate_all(call, op, &totals, &walk);
  if (is_mean) divide_totals(&totals, 0, totals.count, (double)term_count);
  if (totals.dtype == DT_DOUBLE) flush_denormals(data, in->dtype, totals.count);
  return add_result(call, totals, in->dtype);
}

static bool run_reduction(Call *call) {
  return reduce(call, call->kernel->variant, false);
}

static bool run_mean(Call *call) {
  return reduce(call, &arithmetic_add, true);
}

static bool run_l2_loss(Call *call) {
  const Tensor *in = call->in;
  if (!require_real(call, in) || !afford(call, in->count)) return false;
  double sum = 0;
  for (int64_t i = 0; i < in->count && keep_going(call->context); i++)
    sum += tensor_double(in, i) * tensor_double(in, i);
  void *out = add_output(call, in->dtype, SCALAR_DIMS, false);
  if (out) element_set_double(out, in->dtype, 0, sum / 2);
  return out != NULL;
}

// Cumulative sums and products.
static bool run_scan(Call *call) {
  const Arithmetic *op = call->kernel->variant;
  Tensor terms = call->in[0], totals;
  int axis;
  if (!require_arithmetic(call, op, terms.dtype) ||
      !read_axis(call, &axis, &call->in[1], terms.shape.rank) ||
      !new_filled(call, &totals, terms.dtype, dims_of(&terms), op->identity) ||
      !convert(call, &terms, totals.dtype))
    return false;
  bool is_reverse = call_flag(call, "reverse"), is_exclusive = call_flag(call, "exclusive");
  int64_t size = terms.shape.dims[axis], width = axis_step(terms.shape, axis);
  for (int64_t i = 0; i * width < terms.count && keep_going(call->context); i++) {
    int64_t at = is_reverse ? terms.count - (i + 1) * width : i * width;
    int64_t previous = is_reverse ? at + width : at - width;
    if (i % size) accumulate(op, &totals, at, &totals, previous, width);
    if (i % size || !is_exclusive)
      accumulate(op, &totals, at, &terms, is_exclusive ? previous : at, width);
  }
  return add_result(call, totals, call->in->dtype);
}

const Kernel kernel_sum = {2, run_reduction, &arithmetic_add};
const Kernel kernel_mean = {2, run_mean, NULL};
const Kernel kernel_prod = {2, run_reduction, &arithmetic_multiply};
const Kernel kernel_max = {2, run_reduction, &arithmetic_maximum};
const Kernel kernel_min = {2, run_reduction, &arithmetic_minimum};
const Kernel kernel_all = {2, run_reduction, &arithmetic_and};
const Kernel kernel_any = {2, run_reduction, &arithmetic_or};
const Kernel kernel_cumsum = {2, run_scan, &arithmetic_add};
const Kernel kernel_cumprod = {2, run_scan, &arithmetic_multiply};
const Kernel kernel_l2_loss = {1, run_l2_loss, NULL};
