#include "eval/epilogue.h"

#include "base/quote.h"
#include "ops/facts.h"

#include <math.h>

static bool require_channels(Call *call, const Tensor *x, const Tensor *vector) {
  return require_real(call, vector) && require_shape(call, vector, DIMS(dim_at(dims_of(x), -1)));
}

static bool apply_vector(Call *call, Tensor *x, const Kernel *kernel, Tensor vector) {
  return convert(call, &vector, x->dtype) && apply_kernel(call, x, kernel, &vector);
}

bool apply_batch_norm(Call *call, Tensor *x, const Tensor *parameters, double epsilon) {
  const Tensor *scale = parameters, *offset = scale + 1, *mean = scale + 2, *variance = scale + 3;
  for (int i = 0; i < 4; i++)
    if (!require_channels(call, x, &parameters[i])) return false;
  Tensor factors;
  double *factor = new_temporary(call, &factors, DT_DOUBLE, dims_of(scale));
  for (int64_t i = 0; factor && i < factors.count; i++)
    factor[i] = tensor_double(scale, i) / sqrt(tensor_double(variance, i) + epsilon);
  return factor && apply_vector(call, x, &kernel_sub, *mean) &&
         apply_vector(call, x, &kernel_mul, factors) && apply_vector(call, x, &kernel_add, *offset);
}

// Returns how many operands the step took.
static size_t apply_step(Call *call, Tensor *x, Str op, const Tensor *operands, size_t count) {
  const Kernel *kernel = kernel_of(op);
  if (kernel == &kernel_bias_add && count >= 1) {
    if (require_channels(call, x, operands)) apply_vector(call, x, &kernel_add, *operands);
    return 1;
  }
  if (kernel == &kernel_fused_batch_norm && count >= 4) {
    apply_batch_norm(call, x, operands, call_real(call, "epsilon"));
    return 4;
  }
  if (kernel == &kernel_leaky_relu)
    apply_kernel(call, x, &(Kernel){1, kernel->run, "leakyrelu_alpha"}, NULL);
  else if (kernel && kernel->input_count == 1 && op_table_facts(op).traits & TRAIT_ELEMENTWISE)
    apply_kernel(call, x, kernel, NULL);
  else
    refuse_as(call, REFUSAL_NO_KERNEL, "graft cannot compute the fused op %s", QUOTED(op));
  return 0;
}

bool apply_fused_ops(Call *call, Tensor *x) {
  size_t next = 2;
  Attr op;
  for (AttrItems items = attr_items(call_attr(call, "fused_ops"));
       attr_next(&items, &op) && keep_going(call->context);)
    next += apply_step(call, x, attr_is(op, ATTR_STRING) ? op.bytes : STR(""), call->in + next,
                       call->in_count - next);
  return next == call->in_count ? !failed(call->context)
                                : refuse(call, "its inputs do not suit its fused ops");
}
