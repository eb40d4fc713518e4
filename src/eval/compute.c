#include "eval/kernel.h"

#include "base/quote.h"

static const Kernel *find_kernel(Str op) {
  static const Kernel *const families[] = {reshape_kernels, binary_kernels,   unary_kernels,
                                           slice_kernels,   generate_kernels, join_kernels,
                                           reduce_kernels};
  for (size_t i = 0; i < COUNT_OF(families) && op.size; i++)
    for (const Kernel *kernel = families[i]; kernel->op; kernel++)
      if (kernel->op[0] == op.data[0] && str_is(op, kernel->op)) return kernel;
  return NULL;
}

ComputeNeeds compute_needs(Str op) {
  static const char *const shape_readers[] = {"Shape", "ShapeN", "Size", "ZerosLike", "OnesLike"};
  if (str_is(op, "Rank")) return NEEDS_RANKS;
  for (size_t i = 0; i < COUNT_OF(shape_readers); i++)
    if (str_is(op, shape_readers[i])) return NEEDS_SHAPES;
  return find_kernel(op) ? NEEDS_VALUES : NEEDS_KERNEL;
}

bool compute(Computation *computation) {
  Call call = {
      .computation = computation,
      .kernel = find_kernel(computation->op),
      .context = computation->arena->context,
      .in = computation->inputs,
      .in_count = computation->input_count,
      .bytes_left = computation->byte_limit,
  };
  if (!call.kernel) return refuse(&call, "graft cannot compute %s", QUOTED(computation->op));
  int wanted = call.kernel->input_count;
  if (wanted == ANY_INPUT_COUNT ? call.in_count == 0 : call.in_count != (size_t)wanted)
    return refuse(&call, "%s cannot take %zu inputs", call.kernel->op, call.in_count);
  for (size_t i = 0; i < call.in_count; i++)
    if (call.in[i].shape.rank > KERNEL_MAX_RANK)
      return refuse(&call, "an input has over %d dimensions", KERNEL_MAX_RANK);
  return expect_outputs(&call, 1) && call.kernel->run(&call) && !failed(call.context);
}
