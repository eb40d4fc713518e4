#include "eval/kernel.h"

#include "base/quote.h"
#include "ops/facts.h"

const Kernel kernel_none = {0};

static const Kernel *find_kernel(Str op) {
  static const Kernel *const kernels[] = {
      &kernel_none,
#define FACT(op, traits, effect, shape, kernel) &kernel_##kernel,
#include "ops/facts.inc"
#undef FACT
  };
  const Kernel *kernel = kernels[op_table_facts(op).row];
  return kernel->run ? kernel : NULL;
}

ComputeNeeds compute_needs(Str op) {
  const Kernel *kernel = find_kernel(op);
  if (!kernel) return NEEDS_KERNEL;
  if (kernel == &kernel_rank) return NEEDS_RANKS;
  return op_table_facts(op).traits & TRAIT_READS_SHAPE ? NEEDS_SHAPES : NEEDS_VALUES;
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
    return refuse(&call, "%s cannot take %zu inputs", computation->op.data, call.in_count);
  for (size_t i = 0; i < call.in_count; i++)
    if (call.in[i].shape.rank > KERNEL_MAX_RANK)
      return refuse(&call, "an input has over %d dimensions", KERNEL_MAX_RANK);
  return expect_outputs(&call, 1) && call.kernel->run(&call) && !failed(call.context);
}
