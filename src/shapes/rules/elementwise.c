// Ops that keep or broadcast the shapes of their inputs, and the arithmetic that graphs do on
// sizes.
#include "ops/integers.h"
#include "shapes/rule.h"

void infer_like_input(ShapeContext *c) {
  output_dims(c, 0, input_dims(c, 0));
}

void infer_like_second_input(ShapeContext *c) {
  output_dims(c, 0, input_dims(c, 1));
}

void infer_like_all_inputs(ShapeContext *c) {
  Dims dims = ANY_DIMS;
  for (size_t i = 0; i < c->node->input_count; i++)
    dims = merge_dims(c, dims, input_dims(c, i), "the shapes of the inputs");
  output_dims(c, 0, dims);
}

void infer_like_vector_or_more(ShapeContext *c) {
  output_dims(c, 0, input_of_least_rank(c, 0, 1));
}

void infer_broadcast(ShapeContext *c) {
  Dims dims = SCALAR_DIMS;
  for (size_t i = 0; i < c->node->input_count; i++)
    dims = broadcast_dims(c, dims, input_dims(c, i));
  if (c->node->input_count) output_dims(c, 0, dims);
}

static bool always_broadcast(Dims a, Dims b) {
  if (!dims_have_rank(a) || !dims_have_rank(b)) return a.rank == 0 || b.rank == 0;
  for (int back = 1; back <= a.rank && back <= b.rank; back++) {
    int64_t x = a.at[a.rank - back], y = b.at[b.rank - back];
    if (x != 1 && y != 1 && (x < 0 || x != y)) return false;
  }
  return true;
}

// Where shapes that do not fit are allowed, they give a scalar.
void infer_equality(ShapeContext *c) {
  if (node_bool(c->node, "incompatible_shape_error") ||
      always_broadcast(input_dims(c, 0), input_dims(c, 1)))
    infer_broadcast(c);
}

// Results that an int32 cannot hold count as unknown, so that no type's overflow matters.
static int64_t small_or_unknown(int64_t element) {
  return element >= INT32_MIN && element <= INT32_MAX ? element : INT_UNKNOWN;
}

static int64_t calculate(IntegerFunction *function, int64_t a, int64_t b) {
  int64_t result;
  bool is_known = int_is_known(small_or_unknown(a)) && int_is_known(small_or_unknown(b)) &&
                  function(&result, a, b, DT_INT32);
  return is_known ? small_or_unknown(result) : INT_UNKNOWN;
}

static void arithmetic(ShapeContext *c, IntegerFunction *function) {
  Dims dims = broadcast_dims(c, input_dims(c, 0), input_dims(c, 1));
  const Facts *first = input_facts(c, 0);
  if (!first || !first->element_count || dims.rank > 1) {
    output_dims(c, 0, dims);
    return;
  }
  Ints a = input_ints(c, 0), b = input_ints(c, 1), results = {0};
  for (int i = 0; i < a.count || i < b.count; i++)
    ints_push(&results, calculate(function, int_at(&a, a.count > 1 ? i : 0),
                                  int_at(&b, b.count > 1 ? i : 0)));
  output_ints(c, 0, dims, &results);
}

#define ARITHMETIC(name)                                                                           \
  void infer_##name(ShapeContext *c) {                                                             \
    arithmetic(c, integer_##name);                                                                 \
  }

ARITHMETIC(add)
ARITHMETIC(subtract)
ARITHMETIC(multiply)
ARITHMETIC(maximum)
ARITHMETIC(minimum)
ARITHMETIC(floor_divide)
ARITHMETIC(floor_mod)

void infer_cast(ShapeContext *c) {
  DType target = node_type(c->node, "DstT");
  Ints elements = input_ints(c, 0);
  for (int i = 0; target == DT_INT32 && i < elements.count; i++)
    if (int_is_known(elements.at[i])) elements.at[i] = small_or_unknown(elements.at[i]);
  output_ints(c, 0, input_dims(c, 0), dtype_is_index(target) ? &elements : NULL);
}

// A condition of rank 0 or 1 may choose between whole tensors or rows.
void infer_select_rows(ShapeContext *c) {
  Dims dims = merge_dims(c, input_dims(c, 1), input_dims(c, 2), "the shapes of the alternatives");
  Dims condition = input_dims(c, 0);
  if (condition.rank == 1 && dims.rank >= 1)
    dims.at[0] = merge_dim(c, condition.at[0], dims.at[0], "the numbers of conditions and of rows");
  if (condition.rank > 1)
    dims = merge_dims(c, condition, dims, "the shapes of the condition and of the alternatives");
  output_dims(c, 0, dims);
}

// Scalars are repeated; all other inputs have one shape.
void infer_string_join(ShapeContext *c) {
  Dims dims = ANY_DIMS;
  bool are_scalars = true;
  for (size_t i = 0; i < c->node->input_count; i++) {
    Dims part = input_dims(c, i);
    are_scalars &= part.rank == 0;
    if (part.rank > 0) dims = merge_dims(c, dims, part, "the shapes of the inputs");
  }
  output_dims(c, 0, are_scalars ? SCALAR_DIMS : dims);
}

void infer_ensure_shape(ShapeContext *c) {
  Dims wanted = attr_dims(c, node_attr(c->node, STR("shape")));
  Ints elements = input_ints(c, 0);
  output_ints(c, 0, merge_dims(c, wanted, input_dims(c, 0), "the wanted and the actual shape"),
              &elements);
}

void infer_bitcast(ShapeContext *c) {
  int64_t from = (int64_t)dtype_size(node_type(c->node, "T"));
  int64_t to = (int64_t)dtype_size(node_type(c->node, "type"));
  if (!from || !to) return;
  Dims dims = input_of_least_rank(c, 0, from < to);
  if (from < to) merge_dim(c, dim_at(dims, -1), to / from, "the last size and the ratio of widths");
  if (from < to) dims = dims_range(dims, 0, dims.rank - 1);
  output_dims(c, 0, from > to ? dims_append(dims, from / to) : dims);
}

void infer_quantize(ShapeContext *c) {
  infer_like_input(c);
  if (node_int(c->node, "axis", -1) == -1) output_others(c, SCALAR_DIMS);
}
