// Runs the shape function of a declared op, and answers its questions.
#include "graph/verify.h"
#include "shapes/rule.h"

void infer_declared(ShapeContext *c) {
  // Another shape function may have declared the op anew, without one.
  ShapeFunction function = c->node->op->def->shape_function;
  if (function.infer && !function.infer(c, function.data) && !failed(c->scratch->context))
    shapes_conflict(c, "its shape function refuses its inputs");
}

Node *shapes_node(const ShapeContext *shapes) {
  return shapes->node;
}

bool shapes_node_fits_op(const ShapeContext *shapes) {
  unsigned faults = node_verify(shapes->node, NULL, NULL);
  return !(faults & (FAULT_INPUT_COUNT | FAULT_MISSING_ATTR | FAULT_ATTR_VALUE));
}

// DT_INVALID unless it is a type whose elements the inference follows.
static DType index_type(const ShapeContext *shapes, size_t index) {
  DType dtype = node_expected_dtype(shapes->node, index);
  return dtype_is_index(dtype) ? dtype : DT_INVALID;
}

Shape shapes_input_as_shape(ShapeContext *shapes, size_t index) {
  Dims vector = input_dims(shapes, index);
  if (vector.rank != 1 || index_type(shapes, index) == DT_INVALID) return SHAPE_UNKNOWN;
  Dims dims = dims_of_rank(vector.at[0]);
  Ints sizes = input_ints(shapes, index);
  for (int i = 0; i < dims.rank; i++) dims.at[i] = dim_from_int(int_at(&sizes, i));
  return facts_shape(facts_new(shapes->store, dims, ANY_DIMS, NULL));
}

bool shapes_input_constant(const ShapeContext *shapes, Arena *arena, Tensor *tensor, size_t index) {
  DType dtype = index_type(shapes, index);
  Ints ints = input_ints(shapes, index);
  if (dtype == DT_INVALID || !ints_are_known(&ints)) return false;
  void *elements = tensor_new(arena, tensor, dtype, shapes_input(shapes, index));
  for (int i = 0; elements && i < ints.count; i++) element_set_int(elements, dtype, i, ints.at[i]);
  return elements != NULL;
}

void shapes_set_output(ShapeContext *shapes, size_t port, Shape shape) {
  output_dims(shapes, port, dims_from_shape(shape));
}
