// The placeholders and constants of an example.
#include "rewrite/examples/draft.h"

// Rules that ask for particular sizes may ask for large ones.
enum { MOST_ELEMENTS = 1 << 16 };

static bool is_small(Dims dims) {
  int64_t count = dims_product(dims);
  return count >= 0 && count <= MOST_ELEMENTS;
}

Value add_placeholder(Builder *builder, Str name, const Wish *wish) {
  Graph *graph = builder->graph;
  if (!is_small(wish->dims)) return (Value){0};
  Node *node = node_add(
      graph,
      (NodeSpec){.op = STR("Placeholder"),
                 .name = name,
                 ATTRS({STR("dtype"), attr_type(wish->dtype)},
                       {STR("shape"), attr_shape(builder->arena, dims_as_shape(&wish->dims))})});
  if (node)
    (void)vec_push(graph->context, &builder->example->inputs, (ExampleInput){node, wish->dims});
  return node_output(node, 0);
}

// Rules often treat a constant specially when it has one value throughout, or only positive ones.
static void choose_elements(Builder *builder, const Tensor *tensor, void *data, bool is_positive) {
  static const double uniform[] = {2, 1, 0, -1, 0.5, -0.0, 6};
  static const double positive[] = {2, 3, 1, 0.5, 5, 0.25, 1.5, 4};
  enum { MIXED, UNIFORM, POSITIVE, KINDS };
  unsigned kind = is_positive ? POSITIVE : choose(builder->choices, KINDS);
  bool has_fractions = dtype_has_fractions(tensor->dtype);
  bool has_sign = has_fractions || dtype_class(tensor->dtype) == DTYPE_SIGNED;
  double same = CHOOSE_FROM(builder->choices, uniform);
  Choices elements = {.seed = 1 + choose(builder->choices, 256)};
  for (int64_t i = 0; i < tensor->count; i++) {
    if (elements.next == MOST_CHOICES) elements = (Choices){.seed = elements.seed + 256};
    double value = kind == UNIFORM ? same : CHOOSE_FROM(&elements, positive);
    if (kind == MIXED && chance(&elements, 50)) value = has_sign ? -value : 0;
    if (!has_fractions)
      value = has_sign || value > 0 ? (double)(int64_t)(value + (value > 0) * 0.75) : 0;
    element_set_double(data, tensor->dtype, i, value);
  }
}

static bool tensor_from_wish(Builder *builder, Tensor *tensor, const Wish *wish) {
  DTypeClass class = dtype_class(wish->dtype);
  if (class == DTYPE_OTHER || class == DTYPE_TEXT || class == DTYPE_COMPLEX) return false;
  void *data = tensor_new(&builder->graph->arena, tensor, wish->dtype, dims_as_shape(&wish->dims));
  if (!data) return false;
  if (!wish->has_elements) choose_elements(builder, tensor, data, wish->is_positive);
  for (int i = 0; wish->has_elements && i < wish->elements.count && i < tensor->count; i++)
    element_set_int(data, wish->dtype, i, wish->elements.at[i]);
  return true;
}

static bool tensor_from_literal(Builder *builder, Tensor *tensor, const Wish *wish,
                                Literal literal) {
  LiteralItem item;
  if (literal.tolerance > 0) {
    item = literal.items[0];
    double centre = item.kind == LITERAL_REAL ? item.real : (double)item.integer;
    item = (LiteralItem){LITERAL_REAL,
                         .real = centre + 0.9 * literal.tolerance *
                                              ((choose(builder->choices, 3) + 1) % 3 - 1.0)};
    literal.items = &item;
  }
  if (!literal_to_tensor(&builder->graph->arena, tensor, &literal,
                         literal.dtype ? literal.dtype : wish->dtype))
    return false;
  if (literal.form != LITERAL_FILLED) return true;
  if (dtype_has_fractions(tensor->dtype) && tensor_double(tensor, 0) == 0 &&
      chance(builder->choices, 50))
    element_set_double((void *)tensor->data, tensor->dtype, 0, -0.0);
  tensor->shape = dims_as_shape(&wish->dims);
  tensor->count = dims_product(wish->dims);
  tensor->stored = tensor->count > 0;
  return true;
}

Value add_constant(Builder *builder, Str name, const Wish *wish, const Literal *literal) {
  Tensor tensor;
  bool is_made =
      is_small(wish->dims) && (literal ? tensor_from_literal(builder, &tensor, wish, *literal)
                                       : tensor_from_wish(builder, &tensor, wish));
  return is_made ? constant_add(builder->graph, (NodeSpec){.name = name}, &tensor) : (Value){0};
}
