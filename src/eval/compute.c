#include "eval/kernel.h"

#include "base/quote.h"
#include "ops/facts.h"

const Kernel kernel_none = {0};

const Kernel *kernel_of(Str op) {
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
  const Kernel *kernel = kernel_of(op);
  if (!kernel) return NEEDS_KERNEL;
  if (kernel == &kernel_rank) return NEEDS_RANKS;
  return op_table_facts(op).traits & TRAIT_READS_SHAPE ? NEEDS_SHAPES : NEEDS_VALUES;
}

bool run_kernel(Computation *computation, const Kernel *kernel, Arena *scratch) {
  Call call = {
      .computation = computation,
      .kernel = kernel,
      .context = scratch->context,
      .in = computation->inputs,
      .in_count = computation->input_count,
      .bytes_left = computation->byte_limit,
      .scratch = scratch,
  };
  Str op = computation->def->name;
  computation->refusal = REFUSAL_NONE;
  if (!kernel) return refuse_as(&call, REFUSAL_NO_KERNEL, "graft cannot compute %s", QUOTED(op));
  int64_t given = (int64_t)call.in_count, wanted = kernel->input_count;
  if (wanted < 0 ? given < -wanted : given != wanted)
    return refuse(&call, "%s cannot take %zu inputs", op.data, call.in_count);
  for (size_t i = 0; i < call.in_count; i++) {
    if (call.in[i].shape.rank > MOST_DIMS)
      return refuse_as(&call, REFUSAL_LIMIT, "an input has over %d dimensions", MOST_DIMS);
    call.stored_count += call.in[i].stored;
  }
  return expect_outputs(&call, 1) && kernel->run(&call) && !failed(call.context);
}

bool compute(Computation *computation) {
  Arena scratch = {.context = computation->arena->context};
  bool is_done = run_kernel(computation, kernel_of(computation->def->name), &scratch);
  arena_free(&scratch);
  return is_done;
}
