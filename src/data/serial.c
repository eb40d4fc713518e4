#include "data/serial.h"

#include "data/stage.h"
#include "graph/edit.h"

static const char *serial_op(StageKind kind) {
  switch (kind) {
  case STAGE_BATCH:
  case STAGE_MAP_AND_BATCH: return "BatchDatasetV2";
  case STAGE_FILTER: return "FilterDataset";
  case STAGE_INTERLEAVE: return "InterleaveDataset";
  case STAGE_MAP: return "MapDataset";
  default: return NULL;
  }
}

bool stage_has_serial_form(const Node *stage) {
  StageKind kind = dataset_op_of(stage).kind;
  return kind == STAGE_PREFETCH || serial_op(kind);
}

static Shape without_first_dimension(Shape shape) {
  return shape.rank > 0 ? (Shape){shape.rank - 1, shape.dims + 1} : SHAPE_UNKNOWN;
}

static bool separate_map(Graph *graph, Node *stage) {
  Arena arena = {.context = graph->context};
  Attr batches = node_attr(stage, STR("output_shapes")), item;
  Attr *shapes = ARENA_NEW(&arena, Attr, attr_count(batches));
  size_t count = 0;
  Shape shape;
  for (AttrItems list = attr_items(batches);
       shapes && attr_next(&list, &item) && attr_to_shape(&arena, &shape, item);)
    shapes[count++] = attr_shape(&arena, without_first_dimension(shape));
  Node *map = stage_prepend_map(graph, stage);
  if (map) node_set_attr(graph, map, STR("output_shapes"), attr_list(&arena, shapes, count));
  arena_free(&arena);
  return !failed(graph->context);
}

bool stage_make_serial(Graph *graph, Node *stage) {
  StageKind kind = dataset_op_of(stage).kind;
  if (kind == STAGE_PREFETCH) return stage_bypass(graph, stage);
  return (kind != STAGE_MAP_AND_BATCH || separate_map(graph, stage)) &&
         stage_change_op(graph, stage, serial_op(kind));
}
