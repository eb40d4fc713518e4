// What a pattern can ask of one value.
#include "rewrite/identity.h"
#include "rewrite/matcher.h"
#include "shapes/shapes.h"

static Binding *bind_capture(Matcher *matcher, int capture) {
  matcher->trail[matcher->trail_count++] = capture;
  matcher->bindings[capture].is_bound = true;
  return &matcher->bindings[capture];
}

static bool capture_value(Matcher *matcher, int capture, Value value) {
  const Binding *bound = &matcher->bindings[capture];
  if (bound->is_bound) return value_equal(bound->value, value);
  bind_capture(matcher, capture)->value = value;
  return true;
}

static bool capture_attr(Matcher *matcher, int capture, Attr attr) {
  const Binding *bound = &matcher->bindings[capture];
  if (bound->is_bound) return attr_equal(matcher->scratch->context, bound->attr, attr);
  bind_capture(matcher, capture)->attr = attr;
  return true;
}

static bool is_listed(Context *context, const Condition *condition, Attr attr) {
  for (size_t i = 0; i < condition->attr_count; i++)
    if (attr_equal(context, condition->attrs[i], attr)) return true;
  return false;
}

static bool shape_fits(Shape wanted, Shape shape) {
  if (wanted.rank != shape.rank) return false;
  for (int i = 0; i < wanted.rank; i++)
    if (wanted.dims[i] != DIM_UNKNOWN && wanted.dims[i] != shape.dims[i]) return false;
  return true;
}

static bool is_constant(Arena *scratch, const Literal *literal, Value value) {
  Tensor tensor;
  return value_constant(scratch, &tensor, value) && (!literal || literal_matches(literal, &tensor));
}

static bool passes_test(const Matcher *matcher, const Condition *condition, Value value) {
  if (!matcher->handler) return true;
  const PatternTests *tests = &matcher->query->tests;
  const Graph *graph = value.node->body->graph;
  size_t version = graph->version;
  bool passes =
      condition->kind == CONDITION_TEST
          ? tests->test_value(tests->data, condition->test, value)
          : tests->test_attr(tests->data, condition->test, node_attr(value.node, condition->name));
  if (graph->version == version) return passes;
  return fail(graph->context, STATUS_FAILED, "a predicate in a pattern must not edit the graph");
}

bool condition_holds(Matcher *matcher, const Condition *condition, Value value) {
  Context *context = matcher->scratch->context;
  Node *node = value.node;
  switch (condition->kind) {
  case CONDITION_CAPTURE_VALUE: return capture_value(matcher, condition->capture, value);
  case CONDITION_CAPTURE_NODE:
    return capture_value(matcher, condition->capture, node_output(node, 0));
  case CONDITION_CAPTURE_ATTR:
    return capture_attr(matcher, condition->capture, node_attr(node, condition->name));
  case CONDITION_ATTR: return is_listed(context, condition, node_attr(node, condition->name));
  case CONDITION_NAME: return str_matches_glob(node->name, condition->name);
  case CONDITION_DEVICE: return str_matches_glob(node_device(node), condition->name);
  case CONDITION_DTYPE:
    return is_listed(context, condition, attr_type(dtype_base(value_dtype(value))));
  case CONDITION_SHAPE: return shape_fits(condition->shape, value_shape(value));
  case CONDITION_CONSTANT: return is_constant(matcher->scratch, condition->literal, value);
  case CONDITION_PLAIN_IDENTITY:
    return !matcher->handler || !identity_purpose(matcher->scratch, node);
  case CONDITION_ATTR_TEST:
  case CONDITION_TEST: return passes_test(matcher, condition, value);
  }
  return false;
}
