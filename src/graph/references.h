// Where a MetaGraph names the nodes and functions of its graph. Private to this folder.
#pragma once

#include "base/buffer.h"

typedef struct {
  // Hears of "name" or "name:1", with the KeepReasons of its place. It may put another name in
  // `renamed`, to last until the next call.
  void (*on_node)(void *data, Str spelling, unsigned reasons, Str *renamed);
  void (*on_function)(void *data, Str name);
  void *data;
} ReferenceVisitor;

// Unless `out` is NULL, it gets the message with the new names, and without its graph_def.
void visit_references(Str meta_graph, const ReferenceVisitor *visitor, Buffer *out);
