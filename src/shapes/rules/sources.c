// Ops whose shapes come from their attributes, or from a shape that an input spells out.
#include "format/fields.h"
#include "shapes/rule.h"

// Up to this version, an unknown shape was written as that of a scalar.
enum { LAST_VERSION_WITHOUT_SCALAR_PLACEHOLDERS = 21 };

void infer_scalars(ShapeContext *c) {
  output_others(c, SCALAR_DIMS);
}

// Weights are never decoded: only small tensors of indices are.
void infer_constant(ShapeContext *c) {
  Attr value = node_own_attr(c->node, STR("value"));
  if (!attr_is(value, ATTR_TENSOR)) return;
  Str shape = wire_get_bytes(value.bytes, TENSOR_PROTO_TENSOR_SHAPE);
  Dims dims = attr_dims(c, (Attr){.kind = ATTR_SHAPE, .bytes = shape});
  uint64_t dtype = wire_get_value(value.bytes, TENSOR_PROTO_DTYPE);
  int64_t count = dims_product(dims);

  Ints elements = {0};
  Tensor tensor;
  if (dtype_is_index(dtype) && count > 0 && count <= MOST_INTS &&
      attr_to_tensor(c->scratch, &tensor, value)) {
    for (int64_t i = 0; i < tensor.count; i++) {
      int64_t element = tensor_int(&tensor, i);
      ints_push(&elements, int_is_known(element) ? element : INT_UNKNOWN);
    }
  }
  output_ints(c, 0, dims, &elements);
}

void infer_from_shape_attr(ShapeContext *c) {
  output_dims(c, 0, attr_dims(c, node_attr(c->node, STR("shape"))));
}

void infer_placeholder(ShapeContext *c) {
  Dims dims = attr_dims(c, node_attr(c->node, STR("shape")));
  if (dims.rank != 0 || shapes_graph_version(c) > LAST_VERSION_WITHOUT_SCALAR_PLACEHOLDERS)
    output_dims(c, 0, dims);
}

void infer_placeholder_with_default(ShapeContext *c) {
  Dims dims = attr_dims(c, node_attr(c->node, STR("shape")));
  merge_dims(c, dims, input_dims(c, 0), "the declared shape and that of the default");
  output_dims(c, 0, dims);
}

static Dims only_listed_dims(ShapeContext *c, Str name) {
  Attr list = node_own_attr(c->node, name);
  return attr_count(list) == 1 ? attr_dims(c, attr_item(list, 0)) : ANY_DIMS;
}

// Some writers give a handle the shape of its variable, so a handle's own shape is not read.
void infer_argument(ShapeContext *c) {
  if (value_dtype(node_output(c->node, 0)) != DT_RESOURCE) {
    output_dims(c, 0, only_listed_dims(c, STR("_output_shapes")));
    return;
  }
  Dims held = only_listed_dims(c, STR("_handle_shapes"));
  output_handle(c, 0, ANY_DIMS, dims_have_rank(held) ? held : declared_held_dims(c));
}

static void from_listed_shapes(ShapeContext *c, Str name) {
  Attr item;
  size_t port = 0;
  for (AttrItems items = attr_items(node_attr(c->node, name)); attr_next(&items, &item);)
    output_dims(c, port++, attr_dims(c, item));
}

void infer_dataset_element(ShapeContext *c) {
  from_listed_shapes(c, STR("output_shapes"));
}

void infer_infeed_tuple(ShapeContext *c) {
  from_listed_shapes(c, STR("shapes"));
}

void infer_from_first_input(ShapeContext *c) {
  output_dims(c, 0, input_as_dims(c, 0));
}

void infer_from_second_input(ShapeContext *c) {
  output_dims(c, 0, input_as_dims(c, 1));
}

void infer_from_third_input(ShapeContext *c) {
  output_dims(c, 0, input_as_dims(c, 2));
}

void infer_fill(ShapeContext *c) {
  Dims dims = input_as_dims(c, 0);
  int64_t count = dims_product(dims), element = input_int(c, 1);
  Ints elements = {0};
  while (count <= MOST_INTS && elements.count < count) ints_push(&elements, element);
  output_ints(c, 0, dims, &elements);
}

void infer_broadcast_to(ShapeContext *c) {
  Dims target = input_as_dims(c, 1), both = broadcast_dims(c, input_dims(c, 0), target);
  for (int i = 0; i < both.rank && both.rank == target.rank; i++)
    if (both.at[i] == 1) both.at[i] = target.at[i];
  output_dims(c, 0, merge_dims(c, target, both, "the wanted shape and the one it broadcasts to"));
}

void infer_range(ShapeContext *c) {
  int64_t start = input_int(c, 0), limit = input_int(c, 1), step = input_int(c, 2), span;
  output_dims(c, 0, dims_of_rank(1));
  if (!int_is_known(start) || !int_is_known(limit) || !int_is_known(step)) return;
  if (step == 0 || (step > 0 ? start > limit : start < limit)) {
    shapes_conflict(c, "its step does not lead from its start to its limit");
    return;
  }
  if (__builtin_sub_overflow(limit, start, &span) || !int_is_known(span)) return;
  int64_t count = span / step + (span % step != 0);
  Ints elements = {0};
  for (int64_t i = 0; count <= MOST_INTS && i < count; i++) ints_push(&elements, start + i * step);
  output_ints(c, 0, DIMS(count), &elements);
}

void infer_lin_space(ShapeContext *c) {
  output_dims(c, 0, DIMS(input_int(c, 2)));
}

void infer_multinomial(ShapeContext *c) {
  output_dims(c, 0, DIMS(input_of_rank(c, 0, 2).at[0], input_int(c, 1)));
}

// The indices, values and shapes of the sparse features come first, and then the dense features.
void infer_parse_examples(ShapeContext *c) {
  Dims batch = input_dims(c, 0);
  size_t sparse_count = attr_count(node_attr(c->node, STR("sparse_types"))),
         port = 3 * sparse_count;
  int64_t sparse_rank = dim_add(batch.rank, 1);
  for (size_t i = 0; i < sparse_count; i++) {
    output_dims(c, i, DIMS(DIM_UNKNOWN, sparse_rank));
    output_dims(c, sparse_count + i, dims_of_rank(1));
    output_dims(c, 2 * sparse_count + i, DIMS(sparse_rank));
  }
  Attr item;
  for (AttrItems items = attr_items(node_attr(c->node, STR("dense_shapes")));
       attr_next(&items, &item);)
    output_dims(c, port++, dims_concat(batch, attr_dims(c, item)));
}

void infer_decode_csv(ShapeContext *c) {
  output_others(c, input_dims(c, 0));
}

void infer_decode_raw(ShapeContext *c) {
  output_dims(c, 0, dims_concat(input_dims(c, 0), dims_of_rank(1)));
}

// Only the table knows whether the last axis of other keys lies within each key.
void infer_table_lookup(ShapeContext *c) {
  if (input_dims(c, 1).rank == 0 && input_dims(c, 2).rank == 0) output_dims(c, 0, SCALAR_DIMS);
}
