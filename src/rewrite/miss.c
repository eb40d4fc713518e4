// Puts into words why a pattern did not match.
#include "rewrite/identity.h"
#include "rewrite/matcher.h"
#include "shapes/shapes.h"

enum { PRINTED_ELEMENTS = 6 };

static void print_value(Buffer *out, Value value) {
  Buffer spelling = {.context = out->context};
  value_spell(&spelling, value);
  buffer_format(out, "%s", QUOTED(buffer_str(&spelling)));
  buffer_free(&spelling);
}

static void print_attr(Buffer *out, Attr attr) {
  if (attr_exists(attr))
    attr_print(out, attr);
  else
    buffer_append(out, STR("nil"));
}

static void print_alternatives(Buffer *out, const Condition *condition) {
  for (size_t i = 0; i < condition->attr_count; i++) {
    buffer_append(out, i ? STR(" or ") : STR(", not "));
    print_attr(out, condition->attrs[i]);
  }
}

static void print_attr_miss(Buffer *out, const Matcher *matcher, const Miss *miss) {
  const Condition *condition = miss->condition;
  buffer_append(out, STR("has "));
  buffer_append_printable(out, condition->name);
  buffer_append(out, STR(" = "));
  print_attr(out, node_attr(miss->value.node, condition->name));
  print_alternatives(out, condition);
  if (condition->kind == CONDITION_ATTR_TEST)
    buffer_append(out, STR(", which the pattern's predicate refuses"));
  if (condition->kind == CONDITION_CAPTURE_ATTR) {
    buffer_format(out, ", but %s is already ",
                  QUOTED(matcher->query->captures[condition->capture].name));
    print_attr(out, miss->bound.attr);
  }
}

static void print_constant_miss(Buffer *out, Arena *scratch, const Miss *miss) {
  Tensor tensor;
  if (!value_constant(scratch, &tensor, miss->value) || !miss->condition->literal) {
    buffer_append(out, STR("has no value that can be relied on"));
    return;
  }
  buffer_append(out, STR("holds "));
  tensor_print(out, &tensor, PRINTED_ELEMENTS);
  bool is_scalar = miss->condition->literal->form == LITERAL_SCALAR;
  buffer_append(out, is_scalar ? STR(", not the scalar ") : STR(", not "));
  literal_describe(out, miss->condition->literal);
}

static void print_condition_miss(Buffer *out, const Matcher *matcher, const Miss *miss) {
  const Condition *condition = miss->condition;
  Node *node = miss->value.node;
  switch (condition->kind) {
  case CONDITION_CAPTURE_VALUE:
  case CONDITION_CAPTURE_NODE:
    buffer_append(out, STR("is not "));
    print_value(out, miss->bound.value);
    buffer_format(out, ", which is captured as %s elsewhere",
                  QUOTED(matcher->query->captures[condition->capture].name));
    break;
  case CONDITION_CAPTURE_ATTR:
  case CONDITION_ATTR:
  case CONDITION_ATTR_TEST: print_attr_miss(out, matcher, miss); break;
  case CONDITION_NAME: buffer_format(out, "is not named like %s", QUOTED(condition->name)); break;
  case CONDITION_DEVICE:
    buffer_format(out, "has the device %s, not %s", QUOTED(node_device(node)),
                  QUOTED(condition->name));
    break;
  case CONDITION_DTYPE:
    buffer_format(out, "has the dtype %s", dtype_name(value_dtype(miss->value)));
    print_alternatives(out, condition);
    break;
  case CONDITION_SHAPE:
    buffer_append(out, STR("has the shape "));
    shape_print(out, value_shape(miss->value));
    buffer_append(out, STR(", not "));
    shape_print(out, condition->shape);
    break;
  case CONDITION_CONSTANT: print_constant_miss(out, matcher->scratch, miss); break;
  case CONDITION_TEST: buffer_append(out, STR("is refused by the pattern's predicate")); break;
  case CONDITION_PLAIN_IDENTITY: {
    const char *purpose = identity_purpose(matcher->scratch, node);
    buffer_format(out, "%s", purpose ? purpose : "is needed");
  }
  }
}

static void print_port_miss(Buffer *out, const Miss *miss) {
  if (miss->value.port >= PORT_SPELLED)
    buffer_append(out, STR("has an unknown op, so its outputs have no numbers: declare the op"));
  else
    buffer_format(out, "gives its output %d, not %d (:output selects one)", miss->value.port,
                  miss->pattern->port == PORT_UNSPECIFIED ? 0 : miss->pattern->port);
}

void miss_print(Buffer *out, const Matcher *matcher, const Miss *miss) {
  const Pattern *pattern = miss->pattern;
  const Node *node = miss->value.node;
  if (miss->kind == MISS_CONDITION && miss->value.port > 0)
    print_value(out, miss->value);
  else
    buffer_format(out, "%s", QUOTED(node->name));
  buffer_push(out, ' ');
  switch (miss->kind) {
  case MISS_NONE: break;
  case MISS_OP:
    buffer_append(out, STR("is "));
    buffer_append_printable(out, node->flags & NODE_ARGUMENT ? STR("an argument") : node->op->name);
    buffer_append(out, STR(", not "));
    pattern_print_ops(out, pattern);
    break;
  case MISS_PORT: print_port_miss(out, miss); break;
  case MISS_FED: buffer_append(out, STR("may be fed, so its value is not known")); break;
  case MISS_INPUT_COUNT:
    buffer_format(out, "has %u input%s, not %zu%s", node->input_count, plural(node->input_count),
                  pattern->part_count - (pattern->rest != NULL), pattern->rest ? " or more" : "");
    break;
  case MISS_CONDITION: print_condition_miss(out, matcher, miss); break;
  case MISS_REST:
    buffer_format(out, "has other inputs than %s stands for already",
                  QUOTED(matcher->query->captures[pattern->capture].name));
    break;
  case MISS_ROOT:
    buffer_append(out, STR("leads to no other root that is "));
    pattern_print_ops(out, pattern);
    break;
  case MISS_GAVE_UP: buffer_append(out, STR("has too many ways to match to try them all")); break;
  }
}
