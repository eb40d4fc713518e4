// A graph's handle holds weak tables of the handles to its parts, and each of those holds the
// graph's handle. A part's memory lasts as long as its graph, so it is enough to ask the graph's
// handle whether the graph is still there.
#pragma once

#include "script/engine.h"

struct GraphHandle {
  Graph *graph;              // NULL once it is stale.
  struct GraphHandle *owner; // Of its document, unless that is the host's.
  Document *document;        // In the owner.
  bool is_pinned, has_displaced_parts;
  uint32_t window; // The array has places for this many nodes, a power of two.
};

// Its user values.
enum { PLACED_PARTS = 1, DISPLACED_PARTS, OWNER };
enum { PLACES_PER_NODE = 3 };

static inline bool is_stale(const GraphHandle *handle) {
  return !handle->graph || (handle->owner && !handle->owner->document);
}

static inline void check_not_stale(lua_State *L, const GraphHandle *handle) {
  if (is_stale(handle))
    raise_error(L, "this graph is no longer open: its handles last only until the run ends");
}

// Pushes the table of graphs too, beneath the handle.
GraphHandle *push_table_and_graph(lua_State *L, Graph *graph);
