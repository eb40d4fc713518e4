// Products of matrices and tensors.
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

// Only the first version does not broadcast.
void infer_batch_matmul(ShapeContext *c) {
  Dims a = input_of_least_rank(c, 0, 2), b = input_of_least_rank(c, 1, 2);
  Dims a_batch = dims_range(a, 0, a.rank - 2), b_batch = dims_range(b, 0, b.rank - 2);
  Dims batch = node_is(c->node, "BatchMatMul") ? merge_dims(c, a_batch, b_batch, "the batch shapes")
                                               : broadcast_dims(c, a_batch, b_batch);
  output_dims(c, 0, dims_concat(batch, matrix_product(c, a, b, "adj_x", "adj_y")));
}

// The sizes that the labels of an equation such as "...ij,jk->...ik" stand for.
typedef struct {
  int64_t sizes[UINT8_MAX + 1];
  Dims ellipsis;
} Labels;

// The labels before and after the ellipsis. False when there is none.
static bool split_at_ellipsis(Str term, Str *before, Str *after) {
  size_t position = str_find(term, '.');
  bool has_ellipsis = str_starts_with(str_drop(term, position), STR("..."));
  *before = has_ellipsis ? str_take(term, position) : term;
  *after = str_drop(term, has_ellipsis ? position + 3 : term.size);
  return has_ellipsis;
}

static void bind_labels(ShapeContext *c, Labels *labels, Str names, Dims dims, int first_axis) {
  for (size_t i = 0; i < names.size; i++) {
    int64_t *size = &labels->sizes[(uint8_t)names.data[i]];
    *size = merge_dim(c, *size, dim_at(dims, first_axis + (int)i), "the sizes of one label");
  }
}

static void bind_term(ShapeContext *c, Labels *labels, Str term, size_t input) {
  Str before, after;
  bool has_ellipsis = split_at_ellipsis(term, &before, &after);
  int count = (int)(before.size + after.size);
  Dims dims = has_ellipsis ? input_of_least_rank(c, input, count) : input_of_rank(c, input, count);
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
  enum { LONGEST_EQUATION = 4 * MOST_DIMS };
  Str result = node_string(c->node, "equation");
  if (result.size > LONGEST_EQUATION || !str_contains(result, STR("->"))) return;
  Str terms = str_split(&result, '-'), before, after;
  str_split(&result, '>');

  Labels labels = {.ellipsis = SCALAR_DIMS};
  for (size_t i = 0; i < COUNT_OF(labels.sizes); i++) labels.sizes[i] = DIM_UNKNOWN;
  for (size_t i = 0; i < c->node->input_count; i++)
    bind_term(c, &labels, str_split(&terms, ','), i);
  bool has_ellipsis = split_at_ellipsis(result, &before, &after);
  Dims dims = append_labels(SCALAR_DIMS, &labels, before);
  if (has_ellipsis) dims = dims_concat(dims, labels.ellipsis);
  output_dims(c, 0, append_labels(dims, &labels, after));
}
