#include "graph/version.h"

#include "format/fields.h"

int64_t graph_def_version(const Graph *graph) {
  int32_t version = (int32_t)wire_get_value(wire_get_bytes(graph->other_fields, GRAPH_VERSIONS),
                                            VERSIONS_PRODUCER);
  return version < 0 ? 0 : version;
}
