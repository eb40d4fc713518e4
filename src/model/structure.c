#include "model/structure.h"

#include "model/signature_edit.h"

#include <stdlib.h>

enum { SPARSE_TENSOR_SPEC = 1, RAGGED_TENSOR_SPEC = 3 };

static Tree *add_message(Tree *tree, uint32_t tag) {
  return tree_add(tree, tag, STR(""));
}

Tree *structure_add_arguments(Tree *structure) {
  Tree *pair = add_message(structure, STRUCTURE_TUPLE);
  add_message(add_message(pair, TUPLE_VALUE_VALUES), STRUCTURE_TUPLE);
  return add_message(add_message(pair, TUPLE_VALUE_VALUES), STRUCTURE_DICT);
}

void structure_describe(Tree *structure, const SignatureTensor *tensor) {
  if (!structure) return;
  Str composite = wire_get_bytes(tensor->message, TENSOR_INFO_COMPOSITE);
  Str shape = shape_encode(structure->arena, tensor->shape);
  if (composite.data) {
    tree_add(structure, STRUCTURE_TYPE_SPEC_VALUE,
             wire_get_bytes(composite, COMPOSITE_TENSOR_TYPE_SPEC));
  } else if (wire_get_bytes(tensor->message, TENSOR_INFO_SPARSE).data) {
    Tree *spec = add_message(structure, STRUCTURE_TYPE_SPEC_VALUE);
    tree_set_number(spec, TYPE_SPEC_PROTO_TYPE_SPEC_CLASS, SPARSE_TENSOR_SPEC);
    Tree *state = add_message(add_message(spec, TYPE_SPEC_PROTO_TYPE_STATE), STRUCTURE_TUPLE);
    tree_add(add_message(state, TUPLE_VALUE_VALUES), STRUCTURE_TENSOR_SHAPE_VALUE, shape);
    tree_set_number(add_message(state, TUPLE_VALUE_VALUES), STRUCTURE_TENSOR_DTYPE_VALUE,
                    tensor->dtype);
  } else {
    Tree *spec = add_message(structure, STRUCTURE_TENSOR_SPEC);
    tree_add(spec, TENSOR_SPEC_NAME, tensor->key);
    tree_add(spec, TENSOR_SPEC_SHAPE, shape);
    tree_set_number(spec, TENSOR_SPEC_DTYPE, tensor->dtype);
  }
}

void type_spec_open_ragged_sizes(Tree *spec) {
  const Tree *kind = tree_get(spec, TYPE_SPEC_PROTO_TYPE_SPEC_CLASS);
  if (!kind || kind->value != RAGGED_TENSOR_SPEC) return;
  // Its state is a shape, a dtype, and the number of ragged axes as a zigzag integer.
  Tree *state = tree_get(tree_get(spec, TYPE_SPEC_PROTO_TYPE_STATE), STRUCTURE_TUPLE);
  uint64_t ragged_rank = 0, axis = 0;
  EACH_FIELD (part, state, TUPLE_VALUE_VALUES) {
    const Tree *number = tree_get(part, STRUCTURE_INT64_VALUE);
    if (number) ragged_rank = number->value / 2;
  }
  Tree *shape = tree_get(tree_first(state, TUPLE_VALUE_VALUES), STRUCTURE_TENSOR_SHAPE_VALUE);
  EACH_FIELD (dim, shape, SHAPE_DIM) {
    if (axis > 0 && axis <= ragged_rank) tree_set_number(dim, DIM_SIZE, (uint64_t)-1);
    axis++;
  }
}

static bool describes(Tree *structure, const SignatureTensor *tensor) {
  Tree *spec = tree_get(structure, STRUCTURE_TENSOR_SPEC);
  if (!tensor->tensor.size) return tree_get(structure, STRUCTURE_TYPE_SPEC_VALUE);
  const Tree *dtype = tree_get(spec, TENSOR_SPEC_DTYPE);
  Shape shape;
  return dtype && dtype->value == tensor->dtype &&
         shape_decode(spec->arena, &shape, tree_string(spec, TENSOR_SPEC_SHAPE)) &&
         shape_equal(shape, tensor->shape);
}

bool structure_has_inputs(Tree *structure, const Signature *signature) {
  Tree *keywords =
      tree_get(tree_get(tree_get(structure, STRUCTURE_TUPLE), TUPLE_VALUE_VALUES), STRUCTURE_DICT);
  size_t count = 0;
  EACH_FIELD (entry, keywords, DICT_VALUE_FIELDS) count++;
  for (size_t i = 0; i < signature->input_count && count == signature->input_count; i++) {
    const SignatureTensor *input = &signature->inputs[i];
    Tree *spec = tree_lookup(keywords, DICT_VALUE_FIELDS, input->key);
    if (!spec)
      spec =
          tree_lookup(keywords, DICT_VALUE_FIELDS, python_parameter(keywords->arena, input->key));
    if (!describes(spec, input)) return false;
  }
  return count == signature->input_count;
}

bool structure_has_outputs(Tree *structure, const Signature *signature) {
  Tree *dict = tree_get(structure, STRUCTURE_DICT);
  for (size_t i = 0; i < signature->output_count; i++)
    if (!describes(tree_lookup(dict, DICT_VALUE_FIELDS, signature->outputs[i].key),
                   &signature->outputs[i]))
      return false;
  return true;
}

bool shape_takes_all_of(Shape shape, Shape former) {
  if (shape.rank < 0) return true;
  for (int axis = 0; shape.rank == former.rank && axis < shape.rank; axis++)
    if (shape.dims[axis] >= 0 && shape.dims[axis] != former.dims[axis]) return false;
  return shape.rank == former.rank;
}

typedef struct {
  Str key;
  Tree *value;
} DictItem;

// NOLINTNEXTLINE(misc-no-recursion): a checked message is at most WIRE_MAX_DEPTH deep.
static bool list_specs_of_dict(Tree *dict, Trees *specs) {
  size_t count = 0;
  EACH_FIELD (entry, dict, DICT_VALUE_FIELDS) count++;
  DictItem *items = ARENA_NEW(dict->arena, DictItem, count + 1);
  if (!items) return false;
  count = 0;
  EACH_FIELD (entry, dict, DICT_VALUE_FIELDS)
    items[count++] = (DictItem){tree_string(entry, MAP_KEY), tree_get(entry, MAP_VALUE)};
  qsort(items, count, sizeof *items, str_compare_items);
  for (size_t i = 0; i < count; i++) structure_list_specs(items[i].value, specs);
  return true;
}

// NOLINTNEXTLINE(misc-no-recursion): as above.
bool structure_list_specs(Tree *structure, Trees *specs) {
  if (!structure) return false;
  Tree *spec = tree_get(structure, STRUCTURE_TENSOR_SPEC);
  Tree *dict = tree_get(structure, STRUCTURE_DICT);
  if (spec) (void)vec_push(structure->arena->context, specs, spec);
  if (dict) list_specs_of_dict(dict, specs);
  EACH_FIELD (item, tree_get(structure, STRUCTURE_TUPLE), LIST_ITEM)
    structure_list_specs(item, specs);
  EACH_FIELD (item, tree_get(structure, STRUCTURE_LIST), LIST_ITEM)
    structure_list_specs(item, specs);
  EACH_FIELD (pair, tree_get(structure, STRUCTURE_NAMED_TUPLE_VALUE), NAMED_TUPLE_VALUE_VALUES)
    structure_list_specs(tree_get(pair, PAIR_VALUE_VALUE), specs);
  return !failed(structure->arena->context);
}
