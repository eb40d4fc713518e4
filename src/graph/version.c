#include "graph/version.h"

#include "format/fields.h"

int64_t graph_def_version(const Graph *graph) {
  const uint32_t producer = VARINT_TAG(1);
  int32_t version =
      (int32_t)wire_get_value(wire_get_bytes(graph->graph_def, GRAPH_VERSIONS), producer);
  return version < 0 ? 0 : version;
}
