#include "data/vectorize/batched_copy.h"

#include "data/axes.h"
#include "graph/build.h"
#include "rewrite/functions/parts.h"
#include "shapes/shapes.h"

#define OUTPUT_SHAPES STR("_output_shapes")

typedef struct {
  const Partition *partition;
  Graph *graph;
  Arena *arena;
  Body *copy;
  Node **copies;     // Numbered as the placements are.
  Value batch_count; // A vector of one, once it has been needed.
} Copier;

static Node **copy_of(const Copier *copier, const Node *node) {
  return &copier->copies[node->id - copier->partition->first_id];
}

static Value copied(const Copier *copier, Value value) {
  return node_output(*copy_of(copier, value.node), value.port);
}

static bool is_batched(const Copier *copier, Value value) {
  return placement_of(copier->partition, value.node)->is_batched;
}

// Constants and shapes

static Value add(const Copier *copier, NodeSpec spec) {
  spec.body = copier->copy;
  return node_output(node_add(copier->graph, spec), 0);
}

static Value add_ints(const Copier *copier, DType dtype, Shape shape, const int64_t *items) {
  int64_t count = 1;
  for (int i = 0; i < shape.rank; i++) count *= shape.dims[i];
  Tensor tensor;
  void *data = tensor_new(copier->arena, &tensor, dtype, shape);
  if (!data) return (Value){0};
  for (int64_t i = 0; i < count; i++) element_set_int(data, dtype, i, items[i]);
  return constant_add(copier->graph, (NodeSpec){.body = copier->copy}, &tensor);
}

static Value add_vector(const Copier *copier, const int64_t *items, int64_t count) {
  return add_ints(copier, DT_INT64, (Shape){1, &count}, items);
}

// The shape of a batch of elements that have this one.
static Value add_batch_shape(Copier *copier, Shape shape) {
  if (!copier->batch_count.node) {
    Value first = node_output(copier->copy->arguments.items[0], 0);
    Value whole = add(copier, (NodeSpec){.op = STR("Shape"),
                                         INPUTS(first),
                                         ATTRS({STR("out_type"), attr_type(DT_INT64)})});
    Value begin = add_vector(copier, (int64_t[]){0}, 1);
    Value size = add_vector(copier, (int64_t[]){1}, 1);
    copier->batch_count = add(copier, (NodeSpec){.op = STR("Slice"), INPUTS(whole, begin, size)});
  }
  if (shape.rank == 0) return copier->batch_count;
  Value rest = add_vector(copier, shape.dims, shape.rank);
  Value axis = add_ints(copier, DT_INT32, SHAPE_SCALAR, (int64_t[]){0});
  return add(copier, (NodeSpec){.op = STR("ConcatV2"), INPUTS(copier->batch_count, rest, axis)});
}

// Gives each element of the batch this shape.
static Value reshape(Copier *copier, Value batch, Shape shape) {
  Value target = add_batch_shape(copier, shape);
  return add(copier, (NodeSpec){.op = STR("Reshape"), INPUTS(batch, target)});
}

// Puts the rows of all the elements end to end.
static Value join_rows(const Copier *copier, Value batch, Shape shape) {
  int64_t dims[MOST_ELEMENT_RANK] = {-1};
  for (int i = 1; i < shape.rank; i++) dims[i] = shape.dims[i];
  Value target = add_vector(copier, dims, shape.rank);
  return add(copier, (NodeSpec){.op = STR("Reshape"), INPUTS(batch, target)});
}

// Broadcasting aligns the last axes, so the batch's would otherwise meet one of the element's.
static Value with_rank(const Copier *copier, Value original, int rank) {
  Value value = copied(copier, original);
  for (int own = value_shape(original).rank; is_batched(copier, original) && own < rank; own++) {
    Value axis = add_ints(copier, DT_INT32, SHAPE_SCALAR, (int64_t[]){1});
    value = add(copier, (NodeSpec){.op = STR("ExpandDims"), INPUTS(value, axis)});
  }
  return value;
}

// A batch of elements with this shape, also from a shared value.
static Value with_shape(Copier *copier, Value original, Shape shape) {
  Value value = with_rank(copier, original, shape.rank);
  if (is_batched(copier, original) && shape_equal(value_shape(original), shape)) return value;
  Value target = add_batch_shape(copier, shape);
  return add(copier, (NodeSpec){.op = STR("BroadcastTo"), INPUTS(value, target)});
}

static Attr batched_shape(const Copier *copier, Shape shape) {
  if (shape.rank == RANK_UNKNOWN || shape.rank >= MAX_RANK)
    return attr_shape(copier->arena, SHAPE_UNKNOWN);
  int64_t dims[MAX_RANK] = {DIM_UNKNOWN};
  for (int i = 0; i < shape.rank; i++) dims[i + 1] = shape.dims[i];
  return attr_shape(copier->arena, (Shape){shape.rank + 1, dims});
}

// Settings

static int64_t moved_axis(int64_t axis) {
  return axis < 0 ? axis : axis + 1;
}

static Value moved_axes(const Copier *copier, Value axes) {
  size_t count = 0;
  int64_t items[MOST_AXES] = {0};
  const int64_t *known = value_known_ints(axes, &count);
  for (size_t i = 0; known && i < count; i++) items[i] = moved_axis(known[i]);
  return known ? add_ints(copier, value_dtype(axes), value_shape(axes), items) : (Value){0};
}

static Attr moved_axes_attr(const Copier *copier, Attr old, const Axes *axes) {
  Attr items[MOST_AXES] = {{0}};
  for (size_t i = 0; i < axes->count; i++) items[i] = attr_int(moved_axis(axes->items[i]));
  return old.is_list ? attr_list(copier->arena, items, axes->count) : items[0];
}

// Puts a row of `first` before the settings, which may be axes.
static Value extended(const Copier *copier, Value settings, int64_t first, bool are_axes) {
  Shape shape = value_shape(settings);
  size_t count = 0, width = shape.rank == 2 ? 2 : 1;
  const int64_t *known = value_known_ints(settings, &count);
  int64_t items[MOST_AXES + 2] = {first, first};
  for (size_t i = 0; known && i < count; i++)
    items[width + i] = are_axes ? moved_axis(known[i]) : known[i];
  int64_t dims[] = {(int64_t)(count / width) + 1, 2};
  return add_ints(copier, value_dtype(settings), (Shape){(int)width, dims}, items);
}

// Nodes

static Value input_for(Copier *copier, const Node *node, BatchedForm form, size_t index) {
  Value input = node_input(node, index);
  Shape own = value_shape(input), result = value_shape(node_output((Node *)node, 0));
  Axes axes;
  switch (form) {
  case FORM_BROADCAST: return with_rank(copier, input, result.rank);
  case FORM_JOIN: return with_shape(copier, input, result);
  case FORM_AXES:
    node_axes(node, &axes);
    if (index - axes.first_operand < axes.operand_count) return with_shape(copier, input, own);
    return index == axes.input ? moved_axes(copier, input) : copied(copier, input);
  default: break;
  }
  if (index == 0 && form == FORM_ROWS) return join_rows(copier, copied(copier, input), own);
  switch (index ? form : FORM_SAME) {
  case FORM_GATHER: return index == 2 ? moved_axes(copier, input) : copied(copier, input);
  case FORM_PAD: return index == 1 ? extended(copier, input, 0, false) : copied(copier, input);
  case FORM_SLICE: return extended(copier, input, index == 1 ? 0 : -1, false);
  case FORM_STRIDED_SLICE: return extended(copier, input, index == 3, false);
  case FORM_TILE: return extended(copier, input, 1, false);
  case FORM_TRANSPOSE: return extended(copier, input, 0, true);
  default: return copied(copier, input);
  }
}

static void move_masks(const Copier *copier, const Node *node, Node *copy) {
  static const char *const masks[] = {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask",
                                      "shrink_axis_mask"};
  for (size_t i = 0; i < COUNT_OF(masks); i++) {
    int64_t mask = node_int(node, masks[i], 0) & ((1 << MOST_AXES) - 1), takes_all = i < 2;
    node_set_attr(copier->graph, copy, str_from(masks[i]), attr_int(2 * mask + takes_all));
  }
}

static void adapt_attrs(const Copier *copier, const Node *node, BatchedForm form, Node *copy) {
  Graph *graph = copier->graph;
  Axes axes;
  if (form) node_remove_attr(graph, copy, OUTPUT_SHAPES);
  if (form == FORM_STRIDED_SLICE) move_masks(copier, node, copy);
  if (form == FORM_CHECK_SHAPE)
    node_set_attr(graph, copy, STR("shape"),
                  batched_shape(copier, value_shape(node_output((Node *)node, 0))));
  if (form == FORM_AXES && node_axes(node, &axes) && axes.attr.size)
    node_set_attr(graph, copy, axes.attr,
                  moved_axes_attr(copier, node_attr(node, axes.attr), &axes));
}

static Node *copy_op(Copier *copier, Node *node, BatchedForm form) {
  Shape result = form ? value_shape(node_output(node, 0)) : SHAPE_UNKNOWN;
  if (form == FORM_RESHAPE)
    return reshape(copier, copied(copier, node_input(node, 0)), result).node;
  if (form == FORM_FILL) {
    Value filled = with_shape(copier, node_input(node, node_is(node, "Fill")), result);
    return add(copier, (NodeSpec){.op = STR("Identity"), INPUTS(filled)}).node;
  }
  Value *inputs = ARENA_NEW(copier->arena, Value, node->input_count + 1);
  for (uint32_t i = 0; i < node->input_count && !failed(copier->graph->context); i++)
    inputs[i] = form ? input_for(copier, node, form, i) : copied(copier, node_input(node, i));
  Node *copy = node_clone(copier->graph, copier->copy, node, node->name, inputs, node->input_count);
  adapt_attrs(copier, node, form, copy);
  return form == FORM_ROWS ? reshape(copier, node_output(copy, 0), result).node : copy;
}

static void copy_node(Copier *copier, Node *node) {
  Node *copy = copy_op(copier, node, placement_of(copier->partition, node)->form);
  *copy_of(copier, node) = copy;
  for (uint32_t i = 0; i < node->control_count; i++)
    node_add_control_input(copier->graph, copy, *copy_of(copier, node_control_input(node, i)));
}

static void copy_argument(const Copier *copier, Node *argument) {
  Value original = node_output(argument, 0);
  Node *copy = function_add_argument_like(copier->graph, copier->copy, argument).node;
  *copy_of(copier, argument) = copy;
  if (!is_batched(copier, original)) return;
  Attr shape = batched_shape(copier, value_shape(original));
  if (!failed(copier->graph->context))
    node_set_attr(copier->graph, copy, OUTPUT_SHAPES, attr_list(copier->arena, &shape, 1));
}

static void copy_results(Copier *copier, const Body *function) {
  Graph *graph = copier->graph;
  for (size_t i = 0; i < function->results.count && !failed(graph->context); i++) {
    Value given = node_input(function->results.items[i], 0);
    if (!is_batched(copier, given) && !value_can_be_batched(given))
      node_fail(given.node, STATUS_DECLINED, "it cannot be repeated for each element");
    else
      function_add_result(graph, copier->copy, function->results.items[i]->name,
                          with_shape(copier, given, value_shape(given)));
  }
  const NodeList *ends = &function->control_results;
  for (size_t i = 0; i < ends->count && !failed(graph->context); i++)
    function_add_control_result(graph, copier->copy,
                                *copy_of(copier, node_control_input(ends->items[i], 0)));
}

Body *batched_copy(const Partition *partition, const Body *model, Arena *arena) {
  const Body *function = partition->function;
  Graph *graph = function->graph;
  Copier copier = {partition, graph, arena,
                   .copies = ARENA_NEW(arena, Node *, graph->node_count - partition->first_id)};
  copier.copy = function_add_like(graph, model, "_batched");
  for (size_t i = 0; i < function->arguments.count && !failed(graph->context); i++)
    copy_argument(&copier, function->arguments.items[i]);
  for (size_t i = 0; i < partition->order.count && keep_going(graph->context); i++)
    copy_node(&copier, partition->order.items[i]);
  copy_results(&copier, function);
  // The old settings are left over.
  if (!failed(graph->context))
    EACH_NODE (node, copier.copy)
      if (node_is(node, "Const") && !node->uses) node_remove(graph, node);
  return failed(graph->context) ? NULL : copier.copy;
}
