#include "data/sharding/keep_rows.h"

#include "format/fields.h"
#include "graph/build.h"

static Tensor pick_rows(Arena *arena, const Table *table, const Column *column, const int64_t *rows,
                        int64_t count) {
  Tensor part = column->tensor;
  int64_t *dims = ARENA_NEW(arena, int64_t, (size_t)part.shape.rank);
  if (!dims) return part;
  memcpy(dims, part.shape.dims, (size_t)part.shape.rank * sizeof *dims);
  dims[0] = count;
  part.shape.dims = dims;
  int64_t row_count = part.count / table->row_count;
  part.count = count * row_count;
  if (part.stored > part.count) part.stored = part.count;
  if (!column_stores_each_row(column)) return part;
  size_t row_size = (size_t)row_count * element_size(part.dtype);
  char *data = tensor_new(arena, &part, part.dtype, part.shape);
  for (int64_t i = 0; data && i < count; i++)
    memcpy(data + (size_t)i * row_size, tensor_element(&column->tensor, rows[i] * row_count),
           row_size);
  return part;
}

static Value add_variants(Graph *graph, NodeSpec place, const Tensor *encodings) {
  Arena arena = {.context = graph->context};
  Buffer tensor = {.context = graph->context};
  wire_put_value(&tensor, TENSOR_PROTO_DTYPE, DT_VARIANT);
  wire_put_bytes(&tensor, TENSOR_PROTO_TENSOR_SHAPE, shape_encode(&arena, encodings->shape));
  for (int64_t i = 0; i < encodings->count; i++)
    wire_put_bytes(&tensor, TENSOR_PROTO_VARIANT_VAL, tensor_string(encodings, i));
  Node *node = node_add(
      graph,
      (NodeSpec){.op = STR("Const"),
                 .beside = place.beside,
                 .name = place.name,
                 ATTRS({STR("dtype"), attr_type(DT_VARIANT)},
                       {STR("value"), {.kind = ATTR_TENSOR, .bytes = buffer_str(&tensor)}})});
  buffer_free(&tensor);
  arena_free(&arena);
  return node_output(node, 0);
}

static void keep_in_column(const Table *table, const Column *column, const int64_t *rows,
                           int64_t count) {
  Graph *graph = table->pipeline->graph;
  Tensor part = pick_rows(&graph->arena, table, column, rows, count);
  if (failed(graph->context)) return;
  Node *source = column->place.consumer, *whole = node_input(source, column->place.index).node;
  NodeSpec place = {.beside = source, .name = STR("share")};
  Value share = column->is_variant ? add_variants(graph, place, &part)
                                   : constant_add_borrowed(graph, place, &part);
  node_set_input(graph, source, column->place.index, share);
  node_remove_unused(graph, whole);
}

static void keep_in_list(const Table *table, const int64_t *rows, int64_t count) {
  Pipeline *pipeline = table->pipeline;
  Node *list = table->columns[0].place.consumer;
  size_t width = table->column_count, kept_count = (size_t)count * width;
  Value *kept = ARENA_NEW(&pipeline->arena, Value, kept_count);
  if (!kept) return;
  for (size_t i = 0; i < kept_count; i++)
    kept[i] = node_input(list, (size_t)rows[i / width] * width + i % width);
  node_set_inputs(pipeline->graph, list, kept, kept_count);
  const Stage *stage = stage_of(pipeline, list);
  for (uint32_t i = 0; i < stage->producer_count; i++)
    node_remove_unused(pipeline->graph, stage_input(stage, i)->node);
}

// A range becomes a list of its numbers.
static void keep_numbers(const Table *table, const int64_t *rows, int64_t count) {
  Graph *graph = table->pipeline->graph;
  Node *source = table->numberer;
  const Stage *stage = stage_of(table->pipeline, source);
  DType dtype = stage->op.kind == STAGE_RANGE
                    ? attr_dtype(attr_item(node_attr(source, STR("output_types")), 0))
                    : value_dtype(node_input(source, 0));
  Tensor kept;
  void *data = tensor_new(&table->pipeline->arena, &kept, dtype, (Shape){1, &count});
  if (!data) return;
  for (int64_t i = 0; i < count; i++) element_set_int(data, dtype, i, table->numbers[rows[i]]);
  Value share = constant_add(graph, (NodeSpec){.beside = source, .name = STR("share")}, &kept);
  node_set_op(graph, source, STR("TensorSliceDataset"));
  node_set_inputs(graph, source, &share, 1);
  for (uint32_t i = 0; i < stage->producer_count; i++)
    node_remove_unused(graph, stage_input(stage, i)->node);
}

bool table_keep_rows(const Table *table, const int64_t *rows, int64_t count) {
  if (failed(table->pipeline->context)) return false;
  if (table->numbers)
    keep_numbers(table, rows, count);
  else if (table->columns[0].cells)
    keep_in_list(table, rows, count);
  else
    for (size_t i = 0; i < table->column_count; i++)
      keep_in_column(table, &table->columns[i], rows, count);
  return !failed(table->pipeline->context);
}
