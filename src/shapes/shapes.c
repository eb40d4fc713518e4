#include "shapes/shapes.h"

#include "shapes/cache.h"

static const Facts *value_facts(Value value) {
  return findings_at(cache_findings(value.node), value.port);
}

Shape value_shape(Value value) {
  return facts_shape(value_facts(value));
}

const int64_t *value_known_ints(Value value, size_t *count) {
  *count = 0;
  const Facts *facts = value_facts(value);
  Ints ints = facts_ints(facts);
  DType dtype = facts ? value_dtype(value) : DT_INVALID;
  if (!ints_are_known(&ints) || !dtype_is_index(dtype)) return NULL;
  *count = (size_t)ints.count;
  return shape_end(facts_held(facts));
}

ShapeConflict node_shape_conflict(Node *node) {
  const Findings *findings = cache_findings(node);
  return findings ? findings->conflict : (ShapeConflict){0};
}
