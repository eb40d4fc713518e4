// Variables, tensor lists and tensor arrays.
#include "shapes/rule.h"

// This op cannot tell a scalar from an unknown shape.
void infer_legacy_variable(ShapeContext *c) {
  Dims dims = attr_dims(c, node_attr(c->node, STR("shape")));
  if (dims.rank > 0) output_dims(c, 0, dims);
}

void infer_assign(ShapeContext *c) {
  Dims dims = input_dims(c, 1);
  if (node_bool(c->node, "validate_shape"))
    dims = merge_dims(c, input_dims(c, 0), dims, "the shapes of the variable and of the value");
  output_dims(c, 0, dims);
}

void infer_variable_handle(ShapeContext *c) {
  output_handle(c, 0, SCALAR_DIMS, attr_dims(c, node_attr(c->node, STR("shape"))));
}

void infer_read_held(ShapeContext *c) {
  output_dims(c, 0, input_held(c, 0));
}

void infer_assign_variable(ShapeContext *c) {
  merge_dims(c, input_held(c, 0), input_dims(c, 1), "the shapes of the variable and of the value");
}

void infer_variable_shape(ShapeContext *c) {
  Dims held = input_held(c, 0);
  Ints sizes = {0};
  for (int i = 0; i < held.rank; i++) ints_push(&sizes, int_from_dim(held.at[i]));
  output_ints(c, 0, DIMS(held.rank), &sizes);
}

void infer_new_list(ShapeContext *c) {
  output_handle(c, 0, SCALAR_DIMS, input_as_dims(c, 0));
}

// The list accepts whatever fits the shape that it is given, not only the rows that it starts with.
void infer_list_from_tensor(ShapeContext *c) {
  output_handle(c, 0, SCALAR_DIMS, input_as_dims(c, 1));
}

void infer_changed_list(ShapeContext *c) {
  output_handle(c, 0, SCALAR_DIMS, input_held(c, 0));
}

static Dims list_element(ShapeContext *c, size_t shape_input) {
  return merge_dims(c, input_held(c, 0), input_as_dims(c, shape_input), "the element shapes");
}

void infer_list_item(ShapeContext *c) {
  output_dims(c, 0, list_element(c, 2));
}

void infer_list_pop(ShapeContext *c) {
  infer_changed_list(c);
  output_dims(c, 1, list_element(c, 1));
}

void infer_list_stack(ShapeContext *c) {
  output_dims(c, 0, dims_concat(DIMS(node_int(c->node, "num_elements", -1)), list_element(c, 1)));
}

void infer_list_gather(ShapeContext *c) {
  output_dims(c, 0, dims_concat(input_of_rank(c, 1, 1), list_element(c, 2)));
}

void infer_tensor_array(ShapeContext *c) {
  output_handle(c, 0, DIMS(2), attr_dims(c, node_attr(c->node, STR("element_shape"))));
  output_dims(c, 1, SCALAR_DIMS);
}

void infer_gradient_array(ShapeContext *c) {
  output_dims(c, 0, DIMS(2));
  output_dims(c, 1, SCALAR_DIMS);
}

void infer_array_gather(ShapeContext *c) {
  Dims element = attr_dims(c, node_attr(c->node, STR("element_shape")));
  element = merge_dims(c, input_held(c, 0), element, "the element shapes");
  output_dims(c, 0, dims_concat(input_of_rank(c, 1, 1), element));
}
