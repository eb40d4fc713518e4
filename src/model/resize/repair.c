#include "model/resize/repair.h"

#include "graph/build.h"
#include "shapes/dims.h"
#include "shapes/shapes.h"

typedef struct {
  Graph *graph;
  Arena arena;
  const Repair *repair;
  int64_t old_size;
  DType dtype; // Of the sizes.
} Builder;

static Value add(Builder *builder, const char *op, NodeSpec spec) {
  spec.op = str_from(op);
  spec.beside = builder->repair->node;
  return node_output(node_add(builder->graph, spec), 0);
}

static Value add_size(Builder *builder, int64_t size) {
  return constant_add_int(builder->graph, builder->repair->node, builder->dtype, size);
}

static Value add_sizes(Builder *builder, Dims sizes) {
  Tensor tensor;
  Shape shape = {1, &(int64_t){sizes.rank}};
  void *data = tensor_new(&builder->arena, &tensor, builder->dtype, shape);
  if (!data) return (Value){0};
  for (int i = 0; i < sizes.rank; i++) element_set_int(data, builder->dtype, i, sizes.at[i]);
  return constant_add(builder->graph, (NodeSpec){.beside = builder->repair->node}, &tensor);
}

static Value add_item_of(Builder *builder, Value vector, int index) {
  Value begin = add_sizes(builder, DIMS(index)), end = add_sizes(builder, DIMS(index + 1));
  return add(builder, "StridedSlice",
             (NodeSpec){INPUTS(vector, begin, end, add_sizes(builder, DIMS(1))),
                        ATTRS({STR("shrink_axis_mask"), attr_int(1)})});
}

static Value add_scaled(Builder *builder, const char *op, Value size, int64_t factor) {
  return factor == 1 ? size : add(builder, op, (NodeSpec){INPUTS(size, add_size(builder, factor))});
}

static Value add_size_of(Builder *builder, Value tensor, int axis) {
  Value shape =
      add(builder, "Shape",
          (NodeSpec){INPUTS(tensor), ATTRS({STR("out_type"), attr_type(builder->dtype)})});
  return add_item_of(builder, shape, axis);
}

static Value add_batch_size(Builder *builder) {
  Gauge gauge = builder->repair->gauge;
  return add_scaled(builder, "FloorDiv", add_size_of(builder, gauge.value, gauge.axis),
                    gauge.multiple);
}

// TensorFlow's shape inference sees the known items of a Pack, but not those of a product.
static Value add_pack(Builder *builder, const Value *sizes) {
  return add(builder, "Pack",
             (NodeSpec){.inputs = sizes, .input_count = (size_t)builder->repair->rank});
}

static Value change_computed_size(Builder *builder, Value old) {
  const Repair *repair = builder->repair;
  Value sizes[MOST_DIMS];
  for (int i = 0; i < repair->rank; i++)
    sizes[i] = i == repair->axis && repair->kind == REPAIR_OPEN_SIZE ? add_size(builder, -1)
                                                                     : add_item_of(builder, old, i);
  if (repair->kind == REPAIR_SCALE_SIZE) {
    Value row_size = add_scaled(builder, "FloorDiv", sizes[repair->axis], builder->old_size);
    sizes[repair->axis] =
        add(builder, "Mul", (NodeSpec){INPUTS(row_size, add_batch_size(builder))});
  }
  return add_pack(builder, sizes);
}

static Value change_size(Builder *builder, Value old) {
  const Repair *repair = builder->repair;
  size_t count;
  const int64_t *items = value_known_ints(old, &count);
  builder->dtype = value_dtype(old);
  if (!items || count != (size_t)repair->rank) return change_computed_size(builder, old);
  Dims known = dims_from_shape((Shape){repair->rank, items});
  if (repair->kind == REPAIR_OPEN_SIZE) {
    for (int i = 0; repair->closed_size && i < known.rank; i++)
      if (known.at[i] < 0) known.at[i] = repair->closed_size;
    known.at[repair->axis] = -1;
    return add_sizes(builder, known);
  }
  Value sizes[MOST_DIMS];
  for (int i = 0; i < known.rank; i++)
    sizes[i] = i == repair->axis ? add_scaled(builder, "Mul", add_batch_size(builder),
                                              items[i] / builder->old_size)
                                 : add_size(builder, items[i]);
  return add_pack(builder, sizes);
}

// Unlike a Tile, this changes nothing for a caller that passes a row for each of the batch.
static Value repeat_rows(Builder *builder, Value rows) {
  const Repair *repair = builder->repair;
  Value count = add_scaled(builder, "Mul", add_batch_size(builder), repair->row_size);
  Value start = add_size(builder, 0), step = add_size(builder, 1);
  Value positions = add(builder, "Range", (NodeSpec){INPUTS(start, count, step)});
  Value indices = add(builder, "FloorMod",
                      (NodeSpec){INPUTS(positions, add_size_of(builder, rows, repair->axis))});
  return add(builder, "GatherV2",
             (NodeSpec){INPUTS(rows, indices, add_size(builder, repair->axis))});
}

static void open_attr(Builder *builder) {
  const Repair *repair = builder->repair;
  Shape shape;
  if (!attr_to_shape(&builder->arena, &shape, node_attr(repair->node, str_from(repair->attr))))
    return;
  Dims dims = dims_from_shape(shape);
  dims.at[repair->axis] = DIM_UNKNOWN;
  node_set_attr(builder->graph, repair->node, str_from(repair->attr),
                attr_shape(&builder->arena, dims_as_shape(&dims)));
}

bool repair_apply(Graph *graph, const Repair *repair, int64_t old_size) {
  Builder builder = {graph, {.context = graph->context}, repair, old_size, DT_INT32};
  if (repair->kind == REPAIR_OPEN_ATTR) {
    open_attr(&builder);
  } else {
    Value old = node_input(repair->node, repair->input);
    Value value = repair->kind == REPAIR_ADD_ROWS      ? node_input(old.node, 0)
                  : repair->kind == REPAIR_REPEAT_ROWS ? repeat_rows(&builder, old)
                                                       : change_size(&builder, old);
    if (repair->kind == REPAIR_ADD_ROWS) node_set_op(graph, repair->node, STR("AddV2"));
    if (repair->kind != REPAIR_REPEAT_ROWS) node_copy_control_inputs(graph, repair->node, old.node);
    if (node_set_input(graph, repair->node, repair->input, value))
      node_remove_unused(graph, old.node);
  }
  arena_free(&builder.arena);
  return !failed(graph->context);
}
