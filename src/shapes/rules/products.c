// Products of matrices and tensors.
#include "shapes/equation.h"
#include "shapes/rule.h"

static Dims matrix_product(ShapeContext *c, Dims a, Dims b, const char *flip_a,
                           const char *flip_b) {
  int a_inner = node_bool(c->node, flip_a) ? -2 : -1,
      b_inner = node_bool(c->node, flip_b) ? -1 : -2;
  merge_dim(c, dim_at(a, a_inner), dim_at(b, b_inner), "the inner dimensions");
  return DIMS(dim_at(a, -3 - a_inner), dim_at(b, -3 - b_inner));
}

void infer_matmul(ShapeContext *c) {
  Dims a = input_of_rank(c, 0, 2), b = input_of_rank(c, 1, 2);
  output_dims(c, 0, matrix_product(c, a, b, "transpose_a", "transpose_b"));
  output_others(c, SCALAR_DIMS); // The range of a quantized product.
}

static void batch_product(ShapeContext *c, bool broadcasts) {
  Dims a = input_of_least_rank(c, 0, 2), b = input_of_least_rank(c, 1, 2);
  Dims a_batch = dims_range(a, 0, a.rank - 2), b_batch = dims_range(b, 0, b.rank - 2);
  Dims batch = broadcasts ? broadcast_dims(c, a_batch, b_batch)
                          : merge_dims(c, a_batch, b_batch, "the batch shapes");
  output_dims(c, 0, dims_concat(batch, matrix_product(c, a, b, "adj_x", "adj_y")));
}

void infer_batch_matmul(ShapeContext *c) {
  batch_product(c, false);
}

void infer_batch_matmul_v2(ShapeContext *c) {
  batch_product(c, true);
}

// The sizes that the labels of an equation such as "...ij,jk->...ik" stand for.
typedef struct {
  int64_t sizes[UINT8_MAX + 1];
  Dims ellipsis;
} Labels;

static void bind_labels(ShapeContext *c, Labels *labels, Str names, Dims dims, int first_axis) {
  for (size_t i = 0; i < names.size; i++) {
    int64_t *size = &labels->sizes[(uint8_t)names.data[i]];
    *size = merge_dim(c, *size, dim_at(dims, first_axis + (int)i), "the sizes of one label");
  }
}

static void bind_term(ShapeContext *c, Labels *labels, AxisLabels term, size_t input) {
  Str before = term.before, after = term.after;
  int count = (int)(before.size + after.size);
  Dims dims =
      term.has_ellipsis ? input_of_least_rank(c, input, count) : input_of_rank(c, input, count);
  bind_labels(c, labels, before, dims, 0);
  bind_labels(c, labels, after, dims, -(int)after.size);
  Dims middle = dims_range(dims, (int)before.size, dims.rank - (int)after.size);
  labels->ellipsis = broadcast_dims(c, labels->ellipsis, middle);
}

static Dims append_labels(Dims dims, const Labels *labels, Str names) {
  for (size_t i = 0; i < names.size; i++)
    dims = dims_append(dims, labels->sizes[(uint8_t)names.data[i]]);
  return dims;
}

void infer_einsum(ShapeContext *c) {
  Equation equation;
  if (!equation_parse(&equation, node_string(c->node, "equation"), c->node->input_count)) return;
  Labels labels = {.ellipsis = SCALAR_DIMS};
  for (size_t i = 0; i < COUNT_OF(labels.sizes); i++) labels.sizes[i] = DIM_UNKNOWN;
  for (size_t i = 0; i < c->node->input_count; i++) bind_term(c, &labels, equation.inputs[i], i);
  Dims dims = append_labels(SCALAR_DIMS, &labels, equation.output.before);
  if (equation.output.has_ellipsis) dims = dims_concat(dims, labels.ellipsis);
  output_dims(c, 0, append_labels(dims, &labels, equation.output.after));
}
