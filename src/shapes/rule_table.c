#include "shapes/rule_table.h"

void infer_none(ShapeContext *c) {
  (void)c;
}

RuleFunction rule_for_op(const Op *op) {
  static const RuleFunction rules[] = {
      infer_none,
#define FACT(op, traits, effect, shape, kernel) infer_##shape,
#include "ops/facts.inc"
#undef FACT
  };
  if (op->def->shape_function.infer) return infer_declared;
  if (rules[op->facts.row] != infer_none) return rules[op->facts.row];
  if (op->facts.dataset.kind && !(op->facts.dataset.facts & DATASET_SINK)) return infer_scalars;
  if (op->facts.traits & (TRAIT_FORWARDS | TRAIT_COPIES)) return infer_identity;
  return op->facts.traits & TRAIT_ELEMENTWISE ? infer_broadcast : NULL;
}

// The keys are most of a distributed graph's nodes, and no shape depends on them.
size_t inputs_read_by_rule(RuleFunction rule) {
  if (rule == infer_all_gather || rule == infer_reduce_scatter) return 2;
  return rule == infer_like_input ? 1 : SIZE_MAX;
}
