#include "eval/kernel.h"

#include "ops/facts.h"

const Kernel kernel_none = {0};

const Kernel *kernel_in_row(uint32_t row) {
  static const Kernel *const kernels[] = {
      &kernel_none,
#define FACT(op, traits, effect, shape, kernel) &kernel_##kernel,
#include "ops/facts.inc"
#undef FACT
  };
  return kernels[row];
}

const Kernel *kernel_of(Str op) {
  const Kernel *kernel = kernel_in_row(op_table_facts(op).row);
  return kernel->run ? kernel : NULL;
}

ComputeNeeds compute_needs(Str op) {
  const Kernel *kernel = kernel_of(op);
  if (!kernel) return NEEDS_KERNEL;
  if (kernel == &kernel_rank) return NEEDS_RANKS;
  return op_table_facts(op).traits & TRAIT_READS_SHAPE ? NEEDS_SHAPES : NEEDS_VALUES;
}

bool compute(Computation *computation) {
  Arena scratch = {.context = computation->arena->context};
  bool is_done = run_kernel(computation, kernel_of(computation->def->name), &scratch);
  arena_free(&scratch);
  return is_done;
}
