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

static bool separate_map(Graph *graph, Node *stage) {
  return stage_set_shapes(graph, stage_prepend_map(graph, stage), node_output(stage, 0),
                          FIRST_DIM_DROPPED, 0);
}

bool stage_make_serial(Graph *graph, Node *stage) {
  StageKind kind = dataset_op_of(stage).kind;
  if (kind == STAGE_PREFETCH) return stage_bypass(graph, stage);
  return (kind != STAGE_MAP_AND_BATCH || separate_map(graph, stage)) &&
         stage_change_op(graph, stage, serial_op(kind));
}
